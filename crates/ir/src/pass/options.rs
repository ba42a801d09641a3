//! Pass options: their declarations, and upstream's syntax for them.
//!
//! Options are separated by spaces, each `name=value` or a bare `name` for true. A list's elements are separated by
//! commas, and a list given twice grows. Quotes or braces around a value or an element protect spaces and commas.

use super::syntax::{split, unquote};
use crate::closest;

/// The values that an option takes, with its default.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum OptionKind {
    /// True or false.
    Flag(bool),
    /// A signed integer.
    Integer(i64),
    /// An integer that is not negative.
    Unsigned(u64),
    /// Any text.
    Text(&'static str),
    /// One of a few words.
    Choice {
        /// The word that holds when none is given.
        default: &'static str,
        /// All the words.
        choices: &'static [&'static str],
    },
    /// Any number of texts; none by default.
    List,
}

/// The declaration of one option of a pass.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OptionDef {
    /// The name before the `=`.
    pub name: &'static str,
    /// Its values and default.
    pub kind: OptionKind,
    /// One line for `--help`.
    pub help: &'static str,
}

impl OptionDef {
    /// A boolean, read by [`PassOptions::flag`].
    pub const fn flag(name: &'static str, default: bool, help: &'static str) -> Self {
        Self { name, kind: OptionKind::Flag(default), help }
    }

    /// A signed integer, read by [`PassOptions::integer`].
    pub const fn integer(name: &'static str, default: i64, help: &'static str) -> Self {
        Self { name, kind: OptionKind::Integer(default), help }
    }

    /// A count or size, read by [`PassOptions::unsigned`].
    pub const fn unsigned(name: &'static str, default: u64, help: &'static str) -> Self {
        Self { name, kind: OptionKind::Unsigned(default), help }
    }

    /// Free text, read by [`PassOptions::text`].
    pub const fn text(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Self { name, kind: OptionKind::Text(default), help }
    }

    /// One of `choices`, read by [`PassOptions::text`].
    pub const fn choice(
        name: &'static str,
        default: &'static str,
        choices: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self { name, kind: OptionKind::Choice { default, choices }, help }
    }

    /// A comma-separated list, read by [`PassOptions::list`].
    pub const fn list(name: &'static str, help: &'static str) -> Self {
        Self { name, kind: OptionKind::List, help }
    }

    fn default_value(&self) -> Value {
        match self.kind {
            OptionKind::Flag(default) => Value::Flag(default),
            OptionKind::Integer(default) => Value::Integer(default),
            OptionKind::Unsigned(default) => Value::Unsigned(default),
            OptionKind::Text(default) | OptionKind::Choice { default, .. } => Value::Text(default.into()),
            OptionKind::List => Value::List(Vec::new()),
        }
    }

    fn parse_value(&self, text: &str) -> Result<Value, String> {
        let word = unquote(text);
        let invalid = |wanted: &str| format!("invalid value '{word}' for option '{}': expected {wanted}", self.name);
        match self.kind {
            OptionKind::Flag(_) => match word {
                "" | "1" | "true" | "True" | "TRUE" => Ok(Value::Flag(true)),
                "0" | "false" | "False" | "FALSE" => Ok(Value::Flag(false)),
                _ => Err(invalid("true or false")),
            },
            OptionKind::Integer(_) => parse_integer(word).map(Value::Integer).ok_or_else(|| invalid("an integer")),
            OptionKind::Unsigned(_) => {
                parse_integer(word).map(Value::Unsigned).ok_or_else(|| invalid("a non-negative integer"))
            }
            OptionKind::Choice { choices, .. } if !choices.contains(&word) => {
                Err(invalid(&format!("one of {}", choices.join(", "))))
            }
            OptionKind::Text(_) | OptionKind::Choice { .. } => Ok(Value::Text(word.into())),
            OptionKind::List => {
                Ok(Value::List(split(word, |c| c == ',')?.into_iter().map(|item| unquote(item).into()).collect()))
            }
        }
    }
}

/// Reads an integer whose base is given by a prefix, as in C.
fn parse_integer<T: TryFrom<i128>>(text: &str) -> Option<T> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    T::try_from(sign * i128::from(u64::from_str_radix(digits, radix).ok()?)).ok()
}

#[derive(Clone, Debug)]
enum Value {
    Flag(bool),
    Integer(i64),
    Unsigned(u64),
    Text(String),
    List(Vec<String>),
}

#[derive(Clone, Debug)]
struct Setting {
    name: &'static str,
    value: Value,
    given: bool,
}

/// A checked value for every option of a pass.
///
/// The getters panic on a name that the pass did not declare with that kind: that is the pass's bug, not its user's.
#[derive(Clone, Debug)]
pub struct PassOptions {
    settings: Vec<Setting>,
}

impl PassOptions {
    /// Reads `text` against the `declared` options. Those that it leaves out take their defaults.
    pub fn parse(declared: &[OptionDef], text: &str) -> Result<Self, String> {
        let unset = |option: &OptionDef| Setting { name: option.name, value: option.default_value(), given: false };
        let mut settings: Vec<_> = declared.iter().map(unset).collect();
        for item in split(unquote(text.trim()), char::is_whitespace)? {
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            let index = declared.iter().position(|option| option.name == name);
            let index = index.ok_or_else(|| no_such_option(declared, name))?;
            match (&mut settings[index].value, declared[index].parse_value(value)?) {
                (Value::List(items), Value::List(more)) => items.extend(more),
                (slot, value) => *slot = value,
            }
            settings[index].given = true;
        }
        Ok(Self { settings })
    }

    /// Whether the user gave the option, even with its default value.
    pub fn is_set(&self, name: &str) -> bool {
        self.setting(name).given
    }

    /// The value of a boolean option.
    pub fn flag(&self, name: &str) -> bool {
        let Value::Flag(value) = self.setting(name).value else { panic!("option '{name}' is not a flag") };
        value
    }

    /// The value of a signed option.
    pub fn integer(&self, name: &str) -> i64 {
        let Value::Integer(value) = self.setting(name).value else { panic!("option '{name}' is not signed") };
        value
    }

    /// The value of an unsigned option.
    pub fn unsigned(&self, name: &str) -> u64 {
        let Value::Unsigned(value) = self.setting(name).value else { panic!("option '{name}' is not unsigned") };
        value
    }

    /// The value of a text or choice option.
    pub fn text(&self, name: &str) -> &str {
        let Value::Text(value) = &self.setting(name).value else { panic!("option '{name}' is not text") };
        value
    }

    /// The elements of a list option.
    pub fn list(&self, name: &str) -> &[String] {
        let Value::List(items) = &self.setting(name).value else { panic!("option '{name}' is not a list") };
        items
    }

    fn setting(&self, name: &str) -> &Setting {
        let found = self.settings.iter().find(|setting| setting.name == name);
        found.unwrap_or_else(|| panic!("option '{name}' is not declared"))
    }
}

fn no_such_option(declared: &[OptionDef], name: &str) -> String {
    let names: Vec<_> = declared.iter().map(|option| option.name).collect();
    let hint = if names.is_empty() {
        "the pass takes none".into()
    } else if name.split_once(',').is_some_and(|(first, _)| names.contains(&first)) {
        "options are separated by spaces, not commas".into()
    } else if let Some(near) = closest(name, names.iter().copied()) {
        format!("did you mean '{near}'?")
    } else {
        format!("the options are {}", names.join(", "))
    };
    format!("no such option {name}; {hint}")
}

#[cfg(test)]
mod tests {
    use super::*;

    const DECLARED: &[OptionDef] = &[
        OptionDef::flag("fast", false, ""),
        OptionDef::flag("safe", true, ""),
        OptionDef::integer("limit", 10, ""),
        OptionDef::unsigned("align", 64, ""),
        OptionDef::text("label", "", ""),
        OptionDef::choice("order", "up", &["up", "down"], ""),
        OptionDef::list("only", ""),
    ];

    fn parse(text: &str) -> PassOptions {
        PassOptions::parse(DECLARED, text).unwrap()
    }

    #[test]
    fn options_left_out_take_their_defaults() {
        let options = parse(" align=64 ");
        assert!(!options.flag("fast") && options.flag("safe") && options.list("only").is_empty());
        assert_eq!((options.integer("limit"), options.text("order")), (10, "up"));
        assert!(options.is_set("align") && !options.is_set("limit"));
    }

    #[test]
    fn scalars_have_several_spellings() {
        for text in ["fast safe=0", "fast=1\n safe=false", "{fast=true safe='False'}"] {
            assert!(parse(text).flag("fast") && !parse(text).flag("safe"), "{text}");
        }
        let options = parse("limit=-1 align=0x80 order=down");
        assert_eq!((options.integer("limit"), options.unsigned("align"), options.text("order")), (-1, 128, "down"));
    }

    #[test]
    fn quotes_and_braces_protect_separators() {
        assert_eq!(parse("label='a b=}' fast").text("label"), "a b=}");
        assert_eq!(parse("label={a {b c}}").text("label"), "a {b c}");
        assert_eq!(parse("only=a,b only={c, d}").list("only"), ["a", "b", "c", "d"]);
        assert_eq!(parse("only={a,b},{c},\"d,é\"").list("only"), ["a,b", "c", "d,é"]);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, message) in [
            ("limti=1", "did you mean 'limit'?"),
            ("fast,safe", "separated by spaces"),
            ("fast=yes", "expected true or false"),
            ("align=-1", "non-negative"),
            ("limit=9223372036854775808", "expected an integer"),
            ("limit", "expected an integer"),
            ("order=left", "one of up, down"),
            ("label={a", "missing closing `}`"),
            ("label=a)", "unbalanced `)`"),
        ] {
            let error = PassOptions::parse(DECLARED, text).unwrap_err();
            assert!(error.contains(message), "{text}: {error}");
        }
    }
}
