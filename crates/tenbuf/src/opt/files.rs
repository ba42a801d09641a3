//! Reading the input.

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use tenbuf_ir::Source;
use tenbuf_ir::bytecode::is_bytecode;

/// How many bytes tell bytecode from text.
const START: u64 = 4;
/// Locations are 32-bit offsets.
const MAX_INPUT: u64 = u32::MAX as u64 - 1;
const TOO_LARGE: &str = "it is larger than the limit of 4 GiB for text; bytecode has none";

/// A text file of at least this many bytes is mapped, so that its pages can be given back once it is parsed.
const LARGE_TEXT: u64 = 16 << 20;

/// A mapped file that is valid UTF-8.
#[derive(Clone)]
pub(super) struct MappedText(Arc<memmap2::Mmap>);

/// For the gain, see "Large programs" in `docs/performance.md`.
#[allow(unsafe_code)]
impl MappedText {
    /// None unless `path` is a large file that needs no decoding, and is not `overwritten` in the run.
    pub fn open(path: &Path, overwritten: Option<&Path>) -> Option<Self> {
        let is_large = |it: &Metadata| it.is_file() && (LARGE_TEXT..=MAX_INPUT).contains(&it.len());
        path.metadata().ok().filter(|it| is_large(it) && !is_overwritten(Some(path), overwritten))?;
        let bytes = map(&File::open(path).ok()?).ok().filter(|bytes| !is_bytecode(bytes))?;
        let is_plain = std::str::from_utf8(&bytes).is_ok_and(|text| !text.starts_with('\u{feff}'));
        is_plain.then(|| MappedText(Arc::new(bytes)))
    }

    /// Gives the pages back. Those that a message or a weight needs are read again.
    pub fn release(&self) {
        // SAFETY: the pages are those of a file that does not change, so they come back with the same contents.
        #[cfg(unix)]
        let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

#[allow(unsafe_code)]
impl AsRef<str> for MappedText {
    fn as_ref(&self) -> &str {
        // SAFETY: `open` has checked these bytes, and the file does not change.
        unsafe { std::str::from_utf8_unchecked(&self.0) }
    }
}

fn is_overwritten(path: Option<&Path>, overwritten: Option<&Path>) -> bool {
    path.zip(overwritten).is_some_and(|(path, other)| same_file::is_same_file(path, other).unwrap_or(false))
}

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
        if size.is_none() || is_overwritten(path, overwritten) {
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
