//! The syntax of a command line, which both tools read the way LLVM's tools read theirs.
//!
//! A flag has one dash or two. A required value follows `=` or is the next argument; an optional value only follows
//! `=`. Everything else is a file: `-` too, and all that follows `--`. Each tool has its own table of flags.

use std::ffi::OsString;
use std::path::PathBuf;

/// One item of a command line.
pub(crate) enum Argument {
    File(PathBuf),
    Flag(GivenFlag),
}

/// A flag as the user wrote it.
pub(crate) struct GivenFlag {
    /// With its dashes and its attached value.
    pub text: String,
}

impl GivenFlag {
    fn without_dashes(&self) -> &str {
        self.text.strip_prefix("--").unwrap_or(&self.text[1..])
    }

    /// What stands between the dashes and the `=`. `-h` is short for `--help`.
    pub fn name(&self) -> &str {
        let bare = self.without_dashes();
        match bare.split_once('=').map_or(bare, |(name, _)| name) {
            "h" => "help",
            name => name,
        }
    }

    /// What follows the `=`.
    pub fn attached_value(&self) -> Option<&str> {
        self.without_dashes().split_once('=').map(|(_, value)| value)
    }
}

/// The arguments after the program's name that have not been read yet.
pub(crate) struct Arguments {
    rest: std::vec::IntoIter<OsString>,
    flags_ended: bool,
}

impl Arguments {
    pub fn new(arguments: impl IntoIterator<Item = OsString>) -> Self {
        Arguments { rest: Vec::from_iter(arguments).into_iter(), flags_ended: false }
    }

    /// The value of `flag`, which was read last and must have one.
    pub fn required_value(&mut self, flag: &GivenFlag) -> Option<OsString> {
        flag.attached_value().map(OsString::from).or_else(|| self.rest.next())
    }
}

impl Iterator for Arguments {
    type Item = Result<Argument, String>;

    fn next(&mut self) -> Option<Self::Item> {
        let argument = self.rest.next()?;
        if self.flags_ended || argument == "-" || !argument.as_encoded_bytes().starts_with(b"-") {
            return Some(Ok(Argument::File(argument.into())));
        }
        if argument == "--" {
            self.flags_ended = true;
            return self.next();
        }
        Some(unicode(argument).map(|text| Argument::Flag(GivenFlag { text })))
    }
}

/// `argument` as text.
pub(crate) fn unicode(argument: OsString) -> Result<String, String> {
    argument.into_string().map_err(|argument| format!("argument '{}' is not valid Unicode", argument.display()))
}

/// A flag's name with its usual dashes.
pub(crate) fn spelling(name: &str) -> String {
    format!("{}{name}", if name.len() == 1 { "-" } else { "--" })
}
