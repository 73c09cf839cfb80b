//! The person at the terminal: their requests, and their answers to a server's questions.

use std::{
    io::{self, BufRead, IsTerminal},
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::FutureExt;
use harmony_agent::{Form, Person};
use harmony_server::{Approver, Question};
use serde_json::{Map, Value};
use tokio::{
    sync::{Mutex, mpsc},
    time::Instant,
};

/// An answer that was on its way to a withdrawn question must not land on the next one.
const PAUSE_AFTER_WITHDRAWAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Terminal {
    lines: OnceLock<Mutex<mpsc::Receiver<String>>>,
    withdrawn_at: parking_lot::Mutex<Option<Instant>>,
}

/// A question on the screen. Dropped before its answer, it tells the person that it is over.
struct OpenQuestion<'a> {
    terminal: &'a Terminal,
    is_answered: bool,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            *self.terminal.withdrawn_at.lock() = Some(Instant::now());
            eprintln!("\n(That question is withdrawn.)");
        }
    }
}

/// A model or a server must not be able to move the cursor, and so redraw a question.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

impl Terminal {
    fn lines(&self) -> &Mutex<mpsc::Receiver<String>> {
        self.lines.get_or_init(|| {
            let (sender, receiver) = mpsc::channel(64);
            std::thread::spawn(move || read_lines(&sender));
            receiver.into()
        })
    }

    pub async fn next_line(&self) -> Option<String> {
        self.lines().lock().await.recv().await
    }

    /// Lines from a pipe were written before the question, so they are nobody's answer to it.
    pub fn person(self: &Arc<Self>) -> Option<Person> {
        let terminal = self.clone();
        io::stdin().is_terminal().then(|| -> Person {
            Arc::new(move |form| {
                let terminal = terminal.clone();
                async move { terminal.fill_in(form).await }.boxed()
            })
        })
    }

    /// The same person, as the built-in hub asks them.
    pub fn approver(self: &Arc<Self>) -> Option<Approver> {
        let person = self.person()?;
        Some(Arc::new(move |question| person(approval_form(question)).map(|filled| filled.is_some()).boxed()))
    }

    async fn fill_in(&self, Form { server, message, fields }: Form) -> Option<Map<String, Value>> {
        let mut lines = self.lines().lock().await;
        let withdrawn_at = *self.withdrawn_at.lock();
        if let Some(at) = withdrawn_at {
            tokio::time::sleep_until(at + PAUSE_AFTER_WITHDRAWAL).await;
        }
        // What was typed ahead is no answer to a question that had not been seen.
        while lines.try_recv().is_ok() {}
        eprintln!("\n{}", printable(&format!("[{server}] {message}")));
        let mut question = OpenQuestion { terminal: self, is_answered: false };
        let filled = ask_for(fields, &mut lines).await;
        question.is_answered = true;
        filled
    }
}

fn read_lines(sender: &mpsc::Sender<String>) {
    for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
        if sender.blocking_send(String::from_utf8_lossy(&line).trim().to_owned()).is_err() {
            return;
        }
    }
}

fn approval_form(question: Question) -> Form {
    let room = question.room.map(|room| format!("{room} · ")).unwrap_or_default();
    let device = format!("{room}{} ({})", question.device_name, question.device_id);
    let message = format!("是否允许？Allow this? {device}: {}", question.command);
    Form { server: "home".to_owned(), message, fields: Map::new() }
}

fn is_yes(line: &str) -> bool {
    matches!(line.to_lowercase().as_str(), "y" | "yes" | "是" | "同意")
}

async fn ask_for(
    fields: Map<String, Value>,
    lines: &mut mpsc::Receiver<String>,
) -> Option<Map<String, Value>> {
    if fields.is_empty() {
        eprint!("Agree? [y/N] ");
        return is_yes(&lines.recv().await?).then(Map::new);
    }
    let mut filled = Map::new();
    for (name, field) in fields {
        let choices = if field["type"] == "boolean" {
            " [y/N]".to_owned()
        } else {
            field.get("enum").map(|all| format!(" {all}")).unwrap_or_default()
        };
        eprint!("{}", printable(&format!("{}{choices}: ", field["title"].as_str().unwrap_or(&name))));
        let line = lines.recv().await?;
        let value = match field["type"].as_str() {
            Some("boolean") => is_yes(&line).into(),
            _ if line.is_empty() => continue,
            Some("string") => line.into(),
            _ => serde_json::from_str(&line).ok()?,
        };
        filled.insert(name, value);
    }
    Some(filled)
}
