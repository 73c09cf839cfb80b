//! What the doctor has found, printed as it comes.

use std::{
    fmt::Display,
    io::{self, Write},
};

use crate::client::printable;

#[derive(Default)]
pub struct Findings {
    pub faults: usize,
}

impl Findings {
    pub fn ok(&self, subject: &str, finding: impl Display) {
        print(format!("ok     {subject}: {finding}"));
    }

    /// For what works, but is worth knowing.
    pub fn note(&self, subject: &str, finding: impl Display, remedy: impl Display) {
        print(format!("note   {subject}: {finding}\n       {remedy}"));
    }

    pub fn fault(&mut self, subject: &str, finding: impl Display, remedy: impl Display) {
        self.faults += 1;
        print(format!("FAULT  {subject}: {finding}\n       {remedy}"));
    }

    pub fn warning_of_hub(&self, warning: &str) {
        print(format!("note   The hub's log: {warning}"));
    }

    pub fn conclude(&self) {
        print(match self.faults {
            0 => "No faults.".to_owned(),
            1 => "1 fault.".to_owned(),
            count => format!("{count} faults."),
        });
    }
}

fn print(text: String) {
    // The exit code must be true even if the reader has gone.
    let _ = writeln!(io::stdout(), "{}", printable(&text));
}
