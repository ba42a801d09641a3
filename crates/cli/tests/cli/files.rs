//! Encodings of the input, and the safety of the output.

use std::fs;

use tempfile::{TempDir, tempdir};

use crate::{MODULE, PRINTED, Run, feed, opt, tool};

fn opt_in(directory: &TempDir, args: &[&str], input: &str) -> Run {
    feed(tool(args).current_dir(directory), input)
}

fn read(directory: &TempDir, name: &str) -> String {
    fs::read_to_string(directory.path().join(name)).unwrap()
}

#[test]
fn ordinary_files_read_like_clean_ones() {
    let clean = "// café\nmodule attributes {a.b = \"né\"} {\n}\n";
    let expected = opt(&[], clean).output();
    let marked = format!("\u{feff}{clean}");
    let variants: [Vec<u8>; 6] = [
        clean.replace('\n', "\r\n").into(),
        clean.replace(' ', "\t").into(),
        clean.trim_end().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ];
    for variant in variants {
        assert_eq!(opt(&[], variant).output(), expected);
    }
    assert_eq!(opt(&[], "").output(), "module {\n}\n\n");
}

#[test]
fn bytes_that_are_not_utf8_survive_in_strings() {
    assert!(opt(&[], b"// caf\xe9\nmodule attributes {a.b = \"n\xe9\"} {}").output().contains("\"n\\E9\""));
    opt(&[], b"module \xe9 {}").fails_with("<stdin>:1:");
    opt(&[], b"\xff\xfem\0o").fails_with("not valid UTF-16");
}

#[test]
fn bytecode_can_be_its_own_output_and_is_read_back() {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("a"), "module @m {}").unwrap();
    for _ in 0..2 {
        assert_eq!(opt_in(&directory, &["a", "--emit-bytecode", "-o=a"], "").output(), "");
    }
    assert!(fs::read(directory.path().join("a")).unwrap().starts_with(b"ML\xefR"));
    assert_eq!(opt_in(&directory, &["a"], "").output(), PRINTED);
    opt(&[], b"ML\xefR\x0dMLIR22").fails_with("the bytecode is damaged at byte 11: it ends too early");
}

#[test]
fn a_file_can_be_its_own_output() {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("a.mlir"), "module @m {}").unwrap();
    assert_eq!(opt_in(&directory, &["a.mlir", "-o=a.mlir"], "").output(), "");
    assert_eq!(read(&directory, "a.mlir"), PRINTED);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let directory = tempdir().unwrap();
    let input = "module {}\n// -----\n?";
    fs::write(directory.path().join("a.mlir"), input).unwrap();
    opt_in(&directory, &["a.mlir", "--split-input-file", "-o", "a.mlir"], "").fails_with("a.mlir:");
    opt_in(&directory, &["a.mlir", "-o", "new.mlir"], "").fails_with("a.mlir:");
    opt_in(&directory, &["-o", "missing/new.mlir"], MODULE).fails_with("cannot write output file 'missing/new.mlir'");
    assert_eq!(read(&directory, "a.mlir"), input);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(feed(tool(&[]).stdout(writer), MODULE).output(), "");
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    use std::process::Command;

    use super::*;

    #[test]
    fn links_and_permissions_are_kept() {
        let directory = tempdir().unwrap();
        let (link, target) = (directory.path().join("link"), directory.path().join("target"));
        symlink("target", &link).unwrap();
        opt(&["-o", link.to_str().unwrap()], "").output();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        opt_in(&directory, &["-o", "link"], MODULE).output();
        assert!(link.is_symlink());
        assert_eq!(read(&directory, "target"), PRINTED);
        assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_fifo_is_written_in_place() {
        let directory = tempdir().unwrap();
        let fifo = directory.path().join("fifo");
        assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
        let path = fifo.clone();
        let reader = std::thread::spawn(|| fs::read_to_string(path).unwrap());
        opt_in(&directory, &["-o", "fifo"], MODULE).output();
        assert!(fifo.metadata().unwrap().file_type().is_fifo());
        assert_eq!(reader.join().unwrap(), PRINTED);
    }

    #[test]
    fn devices_are_written_in_place() {
        assert_eq!(opt(&["-o", "/dev/null"], MODULE).output(), "");
        assert_eq!(opt(&["-o", "/dev/stdout"], MODULE).output(), PRINTED);
        opt(&["-o", "/dev/full"], MODULE).fails_with("cannot write output file '/dev/full'");
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        feed(tool(&[]).stdout(full), MODULE).fails_with("cannot write to standard output");
    }

    #[test]
    fn a_write_that_fails_midway_leaves_the_old_file() {
        let directory = tempdir().unwrap();
        fs::write(directory.path().join("in"), "module {}\n".repeat(1000)).unwrap();
        fs::write(directory.path().join("out"), "old").unwrap();
        let script = "trap '' XFSZ; ulimit -f 1; exec \"$0\" in -o out";
        let mut shell = Command::new("sh");
        let done =
            shell.args(["-c", script, env!("CARGO_BIN_EXE_tenbuf-opt")]).current_dir(&directory).output().unwrap();
        assert_eq!(done.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&done.stderr).contains("cannot write output file 'out'"));
        assert_eq!(read(&directory, "out"), "old");
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
    }
}

#[test]
fn a_large_text_is_quoted_after_it_is_parsed_and_can_be_its_own_output() {
    let directory = tempdir().unwrap();
    let comments = format!("//{}\n", " ".repeat(1021)).repeat(17 << 10);
    fs::write(directory.path().join("bad"), format!("{comments}func.func @f() -> i32 {{ return }}")).unwrap();
    opt_in(&directory, &["bad"], "").fails_with("func.func @f() -> i32 { return }");
    fs::write(directory.path().join("good"), format!("{comments}{MODULE}")).unwrap();
    assert_eq!(opt_in(&directory, &["good"], "").output(), PRINTED);
    assert_eq!(opt_in(&directory, &["good", "-o=good"], "").output(), "");
    assert_eq!(read(&directory, "good"), PRINTED);
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_is_killed_while_it_writes_leaves_no_file() {
    use std::io::Read;
    use std::process::Stdio;

    let directory = tempdir().unwrap();
    let functions: String = (0..20_000).map(|number| format!("func.func private @f{number}()\n")).collect();
    fs::write(directory.path().join("in"), functions).unwrap();
    let mut command = tool(&["in", "--memory-report=report.json"]);
    let mut child = command.current_dir(&directory).stdout(Stdio::piped()).spawn().unwrap();
    // The report is written by now, and the output does not fit in the pipe.
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}
