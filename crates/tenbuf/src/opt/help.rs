//! What the tool says about itself, all generated from the flag table and the registries.

use tenbuf_ir::pass::{OptionDef, OptionKind, passes};
use tenbuf_ir::registry;

use super::flags::{Action, FLAGS, Flag};
use crate::arguments::spelling;

/// The column at which descriptions start, and the one at which they wrap.
const INDENT: usize = 40;
const WIDTH: usize = 116;

/// A question about the tool.
#[derive(Clone, Copy)]
pub(super) enum Query {
    Help,
    Passes,
    Dialects,
    Version,
}

impl Query {
    pub fn answer(self, tool: &str) -> String {
        match self {
            Self::Help => help(tool),
            Self::Passes => passes_with_options(),
            Self::Dialects => format!("Available Dialects: {}\n", registry::dialects().join(",")),
            Self::Version => format!("{tool} (tenbuf {}), for MLIR 22 text\n", env!("CARGO_PKG_VERSION")),
        }
    }
}

fn help(tool: &str) -> String {
    let mut page = format!(
        "Turns the tensors of an MLIR program into buffers, and frees them. The flags are those of mlir-opt.\n\n\
         Usage: {tool} [FILE] [PASS].. [FLAG]..\n\n    \
         {tool} model.mlir --one-shot-bufferize=\"bufferize-function-boundaries\" --buffer-deallocation-pipeline\n\n\
         With no FILE, or with -, it reads standard input. Every flag takes one dash or two.\n\n\
         Passes (run in the order given; --PASS=\"a b=c\" sets options, and --list-passes shows them):\n"
    );
    page.extend(passes().iter().map(|pass| row(&format!("  --{}", pass.name), pass.summary)));
    for (heading, flags) in FLAGS {
        page += &format!("\n{heading}:\n");
        page.extend(flags.iter().map(flag_row));
    }
    page
}

fn passes_with_options() -> String {
    let mut page = String::new();
    for pass in passes() {
        page += &row(&format!("--{}", pass.name), pass.summary);
        page.extend(pass.options.iter().map(option_row));
    }
    page
}

fn flag_row(flag: &Flag) -> String {
    let value = match flag.action {
        Action::Ask(_) | Action::Switch(_) => String::new(),
        Action::Required(value, _) => format!("={value}"),
        Action::Optional(value, _) => format!("[={value}]"),
        Action::Path(_) => " FILE".into(),
    };
    row(&format!("  {}{value}", spelling(flag.name)), flag.help)
}

fn option_row(option: &OptionDef) -> String {
    let (value, remark) = match option.kind {
        OptionKind::Flag(false) => ("", String::new()),
        OptionKind::Flag(true) => ("=BOOL", "(default: true)".into()),
        OptionKind::Integer(default) => ("=N", format!("(default: {default})")),
        OptionKind::Unsigned(default) => ("=N", format!("(default: {default})")),
        OptionKind::Choice { default, choices } if choices.contains(&default) => {
            ("=WORD", format!("(one of {}; default: {default})", choices.join(", ")))
        }
        OptionKind::Choice { choices, .. } => ("=WORD", format!("(one of {})", choices.join(", "))),
        OptionKind::List => ("=A,B,..", String::new()),
        OptionKind::Text(default) if !default.is_empty() => ("=TEXT", format!("(default: {default})")),
        _ => ("=TEXT", String::new()),
    };
    row(&format!("    {}{value}", option.name), &format!("{} {remark}", option.help))
}

/// A term, and its description wrapped in the second column.
fn row(term: &str, description: &str) -> String {
    let mut text = format!("{term:0$}", INDENT - 1);
    let mut column = if term.len() >= INDENT - 1 { WIDTH } else { INDENT };
    for word in description.split_whitespace() {
        if column + word.len() > WIDTH {
            text += &format!("\n{:1$}", "", INDENT - 1);
            column = INDENT;
        }
        text.extend([" ", word]);
        column += word.len() + 1;
    }
    text + "\n"
}
