//! How much one caller has open in the dispatcher, and the most that it may have.

use harmony_home::{Code, Failure};

use super::waves::Waves;
use crate::Plan;

pub const MOST_OPEN_CALLS: usize = 4096;
/// Two groups of the largest home. A caller's only call may have more.
const MOST_OPEN_STEPS: usize = 20_000;
const MOST_QUESTIONS: usize = 256;

#[derive(Default)]
pub(super) struct Load {
    /// With the repeats that wait for their answers.
    pub calls: usize,
    pub steps: usize,
    pub questions: usize,
    pub waves: Waves,
}

impl Load {
    pub fn check_room_for_call(&self) -> Result<(), Failure> {
        if self.calls < MOST_OPEN_CALLS {
            return Ok(());
        }
        Err(busy(format!("{MOST_OPEN_CALLS} calls of yours are under way")))
    }

    pub fn check_room_for(&self, plan: &Plan) -> Result<(), Failure> {
        self.check_room_for_call()?;
        if self.calls > 0 && self.steps + plan.steps.len() > MOST_OPEN_STEPS {
            return Err(busy(format!("Your calls may have {MOST_OPEN_STEPS} commands under way")));
        }
        let questions = plan.steps.iter().filter(|step| step.needs_approval()).count();
        if questions > MOST_QUESTIONS {
            let error = format!(
                "One call may put {MOST_QUESTIONS} questions to a person and this has {questions}, so nothing ran. Name fewer guarded devices."
            );
            return Err(Failure::new(Code::BadRequest, error));
        }
        if self.questions + questions > MOST_QUESTIONS {
            return Err(busy(format!("{} questions of yours are waiting for a person", self.questions)));
        }
        Ok(())
    }
}

fn busy(cause: String) -> Failure {
    Failure::new(Code::Busy, format!("{cause}, so this one did not run. Wait for their answers."))
}
