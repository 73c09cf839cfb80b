//! The values that zigbee2mqtt showed only because we asked for them.
//!
//! It caches them, and repeats them in every message until the device says something else.

use harmony_home::State;

use crate::confirmation::Fields;

#[derive(Default)]
pub(super) struct Hopes(State);

impl Hopes {
    pub fn add(&mut self, hoped: State) {
        self.0.extend(hoped);
    }

    pub fn on_answer(&mut self, fields: &Fields) {
        self.0.retain(|field, _| !fields.contains(field));
    }

    /// Takes out of a shown state what is still only hoped for, and gives those fields.
    pub fn sift(&mut self, shown: &mut State) -> Fields {
        self.0.retain(|field, hoped| shown.get(field).is_none_or(|value| value == hoped));
        let mut fields = Fields::new();
        for field in self.0.keys() {
            if shown.remove(field).is_some() {
                fields.insert(field.clone());
            }
        }
        fields
    }
}
