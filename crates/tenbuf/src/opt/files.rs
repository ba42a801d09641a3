//! Reading the input, and replacing the output all at once or not at all.

use std::borrow::Cow;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenbuf_ir::Source;
use tenbuf_ir::bytecode::is_bytecode;

/// How many bytes tell bytecode from text.
const START: u64 = 4;
/// Locations are 32-bit offsets.
const MAX_INPUT: u64 = u32::MAX as u64 - 1;
const TOO_LARGE: &str = "it is larger than the limit of 4 GiB for text; bytecode has none";
/// Linux gives up after as many.
const MAX_LINKS: usize = 40;

/// Reads `path`, or standard input. Bytecode in a file is mapped, unless that may be `overwritten` in the run.
pub(crate) fn read_input(
    path: Option<&Path>,
    stdin: &mut dyn Read,
    overwritten: Option<&Path>,
) -> Result<Arc<Source>, String> {
    let name = path.map_or("<stdin>".into(), |path| path.display().to_string());
    let unreadable = |cause: io::Error| format!("cannot open input file '{name}': {cause}");
    let mut file = path.map(File::open).transpose().map_err(unreadable)?;
    let metadata = file.as_ref().map(File::metadata).transpose().map_err(unreadable)?;
    let size = metadata.filter(Metadata::is_file).map(|metadata| metadata.len());
    let reader = file.as_mut().map_or(stdin, |file| file as &mut dyn Read);
    let mut bytes = Vec::new();
    (&mut *reader).take(START).read_to_end(&mut bytes).map_err(unreadable)?;
    if is_bytecode(&bytes) {
        let is_overwritten =
            path.zip(overwritten).is_some_and(|(path, other)| same_file::is_same_file(path, other).unwrap_or(false));
        if size.is_none() || is_overwritten {
            reader.read_to_end(&mut bytes).map_err(unreadable)?;
            return Ok(Source::from_bytecode(&name, bytes));
        }
        return Ok(Source::from_bytecode(&name, map(&file.expect("it has a size")).map_err(unreadable)?));
    }
    if size > Some(MAX_INPUT) {
        return Err(unreadable(io::Error::other(TOO_LARGE)));
    }
    bytes.try_reserve_exact(size.unwrap_or(0) as usize).map_err(|cause| unreadable(cause.into()))?;
    reader.take(MAX_INPUT).read_to_end(&mut bytes).map_err(unreadable)?;
    let read = bytes.len();
    let text = decode(bytes).ok_or_else(|| format!("'{name}' starts as UTF-16 but is not valid UTF-16"))?;
    if read.max(text.len()) as u64 > MAX_INPUT {
        return Err(unreadable(io::Error::other(TOO_LARGE)));
    }
    Ok(Source::new(name, text))
}

/// Reading a file instead would put all its weights on the heap: see "Weights" in `docs/performance.md`.
#[allow(unsafe_code)]
fn map(file: &File) -> io::Result<memmap2::Mmap> {
    // SAFETY: this run does not write to the file. That no other process does while it runs is a stated limit, as it is
    // for `mlir-opt`.
    unsafe { memmap2::Mmap::map(file) }
}

/// Decodes UTF-8, or whatever a byte-order mark announces. Valid UTF-8 keeps its allocation.
fn decode(mut bytes: Vec<u8>) -> Option<String> {
    match encoding_rs::UTF_8.decode(&bytes) {
        (Cow::Borrowed(text), ..) => {
            let mark = bytes.len() - text.len();
            bytes.drain(..mark);
            String::from_utf8(bytes).ok()
        }
        (Cow::Owned(text), _, false) => Some(text),
        (_, encoding, true) => (encoding == encoding_rs::UTF_8).then(|| escape_stray_bytes(&bytes)),
    }
}

/// MLIR allows any byte in a string or a comment. As an escape it means the same there, and is an error elsewhere.
fn escape_stray_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\\{byte:02X}")));
    }
    text
}

/// Sends what `write` produces to `path`, or to standard output. A reader that has gone away is no error.
pub(super) fn write_output(
    path: Option<&Path>,
    stdout: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), String> {
    let outcome = match path {
        Some(path) => write_file(path, write),
        None => write_buffered(stdout, write),
    };
    match (outcome, path) {
        (Ok(()), _) => Ok(()),
        (Err(cause), _) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        (Err(cause), Some(path)) => Err(format!("cannot write output file '{}': {cause}", path.display())),
        (Err(cause), None) => Err(format!("cannot write to standard output: {cause}")),
    }
}

fn write_buffered(out: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    out.flush()
}

fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let Some((target, existing)) = replaceable_file(path)? else {
        return write_buffered(&mut File::options().append(true).open(path)?, write);
    };
    let directory = target.parent().unwrap_or(Path::new(""));
    let create = |path: &Path| File::create_new(path);
    let mut replacement = match tempfile::Builder::new().prefix(".tenbuf").make_in(directory, create) {
        // A folder that takes no new file may still hold one that we may write. The whole run has succeeded by now.
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied && existing.is_some() => {
            return write_buffered(&mut File::create(&target)?, write);
        }
        replacement => replacement?,
    };
    if let Some(existing) = existing {
        // A rename would replace even a file that we may not write.
        File::options().write(true).open(&target)?;
        replacement.as_file().set_permissions(existing.permissions())?;
    }
    write_buffered(replacement.as_file_mut(), write)?;
    Ok(replacement.persist(target).map(drop)?)
}

/// The regular file, present or not, that `path` leads to through symbolic links.
/// There is none for a device, a pipe or an open descriptor such as `/dev/stdout`: those are written in place.
fn replaceable_file(path: &Path) -> io::Result<Option<(PathBuf, Option<Metadata>)>> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if path.starts_with("/dev/fd") || path.starts_with("/proc") {
            break;
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => path = path.with_file_name(fs::read_link(&path)?),
            Ok(found) => return Ok(found.is_file().then_some((path, Some(found)))),
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Some((path, None))),
            Err(cause) => return Err(cause),
        }
    }
    Ok(None)
}
