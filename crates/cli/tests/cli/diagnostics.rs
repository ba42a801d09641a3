//! `--split-input-file` and `--verify-diagnostics`.

use crate::{MODULE, PRINTED, opt};

const BAD: &str = "%0 = builtin.unrealized_conversion_cast %missing : i32 to i64";

fn verify(input: &str) -> crate::Run {
    opt(&["--split-input-file", "--verify-diagnostics"], input)
}

#[test]
fn parts_are_independent_and_keep_their_line_numbers() {
    let run = opt(&["--split-input-file"], format!("{MODULE}// -----\n{BAD}\n// -----\n// ----------\n{MODULE}"));
    assert_eq!(run.stdout, format!("{PRINTED}// -----\n// -----\n{PRINTED}"));
    run.fails_with("<stdin>:4:");
}

#[test]
fn markers_can_be_chosen() {
    let run = opt(&["--split-input-file=// cut", "--output-split-marker=// next"], format!("{MODULE}// cut\n{MODULE}"));
    assert_eq!(run.output(), format!("{PRINTED}// next\n{PRINTED}"));
}

#[test]
fn expectations_point_at_lines() {
    let parts = [
        format!("{BAD} // expected-error {{{{undeclared SSA}}}}"),
        format!("// expected-error@+2 {{{{undeclared}}}}\n\n{BAD}"),
        format!("{BAD}\r\n// expected-error @-1 {{{{undeclared}}}}\r"),
        format!("// expected-error@below {{{{undeclared}}}}\n// expected-error@below {{{{SSA}}}}\n{BAD}"),
        format!("{BAD}\n// expected-error-re@above {{{{use of {{{{un[a-z]+}}}} SSA}}}}"),
    ];
    assert_eq!(verify(&parts.join("\n// -----\n")).output(), "// -----\n".repeat(4));
}

#[test]
fn differences_fail() {
    verify(BAD).fails_with("error: unexpected error: use of undeclared");
    verify("// expected-error@+1 {{boom}}\nmodule {}")
        .fails_with("1:4: error: expected error \"boom\" was not produced");
    verify("// expected-note@below {{boom}}").fails_with("was not produced");
    verify(&format!("// expected-error {{{{undeclared}}}}\n{BAD}")).fails_with("was not produced");
    verify(&format!("{BAD} // expected-warning {{{{SSA}}}}")).fails_with("emitted when expecting a 'warning'");
    verify(&format!("{BAD} // expected-error-re {{{{use.of}}}}")).fails_with("was not produced");
    verify("// expected-error-re {{a {{(}} b}}").fails_with("invalid regex");
}

#[test]
fn only_expected_overlooks_the_rest() {
    assert_eq!(opt(&["--verify-diagnostics=only-expected"], BAD).output(), "");
}
