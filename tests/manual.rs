//! The manual matches the product. `UPDATE_SNAPSHOTS=1` writes its generated tables and the README's outputs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tenbuf::interp::Eval;
use tenbuf::ir::bufferize::Bufferizable;
use tenbuf::ir::pass::{OptionDef, OptionKind, passes};
use tenbuf::ir::{OpKind, limits, registry};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|it| it == "md")).chain([root().join("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// What `tenbuf-opt` prints; it must succeed.
fn opt(args: &[String], input: &str) -> String {
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let command = ["tenbuf-opt"].into_iter().chain(args.iter().map(String::as_str));
    let status = tenbuf::opt_with(command, &mut input.as_bytes(), &mut output, &mut errors);
    assert_eq!(status, std::process::ExitCode::SUCCESS, "{args:?}: {}", String::from_utf8_lossy(&errors));
    String::from_utf8(output).unwrap()
}

fn option_row(option: &OptionDef) -> String {
    let (default, choices) = match option.kind {
        OptionKind::Flag(default) => (default.to_string(), &[][..]),
        OptionKind::Integer(default) => (default.to_string(), &[][..]),
        OptionKind::Unsigned(default) => (default.to_string(), &[][..]),
        OptionKind::Text(default) => (default.into(), &[][..]),
        OptionKind::Choice { default, choices } => (default.into(), choices),
        _ => (String::new(), &[][..]),
    };
    let choices = if choices.is_empty() { String::new() } else { format!(". One of `{}`", choices.join("`, `")) };
    format!("| `{}` | {default} | {}{choices} |\n", option.name, option.help)
}

fn pass_tables() -> String {
    let mut text = String::from("| Pass | What it does |\n|---|---|\n");
    text.extend(passes().iter().map(|pass| format!("| `--{}` | {} |\n", pass.name, pass.summary)));
    for pass in passes().iter().filter(|pass| !pass.options.is_empty()) {
        text += &format!("\n### `--{}`\n\n| Option | Default | Meaning |\n|---|---|---|\n", pass.name);
        text.extend(pass.options.iter().map(option_row));
    }
    text
}

fn op_table() -> String {
    let entry = |kind: &OpKind| {
        let name = kind.name().split_once('.').unwrap().1;
        let bold = if kind.models::<dyn Bufferizable>().is_empty() { "" } else { "**" };
        format!("{bold}`{name}`{bold}{}", if kind.models::<dyn Eval>().is_empty() { "†" } else { "" })
    };
    let row = |ops: &[OpKind]| {
        format!("| {} | {} |\n", ops[0].dialect(), ops.iter().map(entry).collect::<Vec<_>>().join(", "))
    };
    let rows = registry::ops().chunk_by(|a, b| a.dialect() == b.dialect()).map(row);
    format!("| Dialect | Ops |\n|---|---|\n{}", rows.collect::<String>())
}

fn limit_table() -> String {
    let rows = [
        ("Bytes of input", limits::MAX_FILE_SIZE),
        ("Regions inside each other", limits::MAX_REGION_DEPTH),
        ("Types, attributes and affine expressions inside each other", limits::MAX_NESTING),
        ("Dimensions of a shaped type", limits::MAX_RANK),
        ("Bits of an integer type", limits::MAX_INTEGER_WIDTH as usize),
        ("Bits of an integer constant", limits::MAX_CONSTANT_WIDTH as usize),
        ("Parts that one type or attribute gains when its aliases are expanded", limits::MAX_ALIAS_EXPANSION),
        ("Parts that all uses of aliases expand to, beyond 16 for each byte", limits::MAX_TOTAL_ALIAS_EXPANSION),
    ];
    format!("| What | At most |\n|---|---|\n{}", rows.map(|(what, most)| format!("| {what} | {most} |\n")).concat())
}

fn generated(name: &str) -> String {
    match name {
        "passes" => pass_tables(),
        "ops" => op_table(),
        "limits" => limit_table(),
        "flags" => {
            let help = opt(&["--help".into()], "");
            format!("```text\n{}```\n", &help[help.find("Input and output:").unwrap()..])
        }
        _ => panic!("nothing generates `{name}`"),
    }
}

/// `page` with the text between each `start` line and the next `end` made anew from the rest of that line.
fn regenerate(page: &str, start: &str, end: &str, make: impl Fn(&str) -> String) -> String {
    let mut parts = page.split(start);
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| {
        let (line, rest) = part.split_once('\n').unwrap();
        format!("{text}{start}{line}\n{}{}", make(line), &rest[rest.find(end).unwrap()..])
    })
}

fn output_of(command: &str) -> String {
    let words = shlex::split(command).unwrap();
    let input = fs::read_to_string(root().join(&words[1])).unwrap();
    if words[0] == "cat" { input } else { opt(&words[2..], &input).trim_end().to_owned() + "\n" }
}

#[test]
fn generated_parts_are_current() {
    for (path, page) in pages() {
        let mut real =
            regenerate(&page, "<!-- generated: ", "<!-- end -->", |line| generated(line.trim_end_matches(" -->")));
        if path.ends_with("README.md") {
            real = regenerate(&real, "```console\n$ ", "```", output_of);
        }
        if env::var_os("UPDATE_SNAPSHOTS").is_some() {
            fs::write(path, real).unwrap();
        } else {
            assert!(page == real, "{} should read:\n{real}", path.display());
        }
    }
}

#[test]
fn the_flags_that_it_shows_work() {
    let (input, mut commands) = (fs::read_to_string(root().join("examples/residual.mlir")).unwrap(), 0);
    let names_file =
        |flag: &str| ["--op-models", "--memory-report", "--emit-c-header"].iter().any(|it| flag.starts_with(it));
    for (_, page) in pages() {
        for line in
            page.lines().filter(|line| line.starts_with("tenbuf-opt ") || line.starts_with("cargo run --release --"))
        {
            let words = shlex::split(line.trim_end_matches('\\')).unwrap().into_iter().take_while(|word| word != "|");
            let flags: Vec<String> = words
                .filter(|it| it.starts_with("--") && !["--", "--release"].contains(&&it[..]) && !names_file(it))
                .collect();
            assert!(opt(&flags, &input).contains("func"), "{line}");
            commands += 1;
        }
    }
    assert!(commands > 5);
}

#[test]
fn its_links_lead_somewhere() {
    let anchor = |heading: &str| {
        heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', ',', '.', '\''], "")
    };
    for (path, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        for link in
            prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|it| !it.contains("://"))
        {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_section = || fs::read_to_string(&target).unwrap().lines().any(|line| anchor(line) == section);
            assert!(target.exists() && (section.is_empty() || has_section()), "{}: {link}", path.display());
        }
    }
}
