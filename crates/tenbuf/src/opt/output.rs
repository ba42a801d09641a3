//! Replacing an output file all at once or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;
const PREFIX: &str = ".tenbuf";

/// The new contents of an output, which are not in their place yet.
pub(super) struct Draft<'a> {
    path: Option<&'a Path>,
    contents: Contents,
}

enum Contents {
    /// A stream has taken them already.
    Sent,
    /// In a file without a name, which vanishes however the process ends.
    #[cfg(target_os = "linux")]
    Unnamed {
        file: File,
        target: PathBuf,
    },
    Named {
        file: NamedTempFile,
        target: PathBuf,
    },
    /// For a file that we may write, in a folder that takes no new one.
    InMemory {
        bytes: Vec<u8>,
        file: File,
    },
}

/// Sends what `write` produces to `path`, or to standard output.
pub(super) fn write_output(
    path: Option<&Path>,
    stdout: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), String> {
    Draft::new(path, stdout, write)?.publish()
}

impl<'a> Draft<'a> {
    /// Keeps what `write` produces for `path`. A stream takes it at once, and a reader that has gone away is no error.
    pub fn new(
        path: Option<&'a Path>,
        stdout: &mut dyn Write,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, String> {
        let outcome = match path {
            Some(path) => write_beside(path, write),
            None => write_buffered(stdout, write).map(|()| Contents::Sent),
        };
        match outcome {
            Ok(contents) => Ok(Draft { path, contents }),
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(Draft { path, contents: Contents::Sent }),
            Err(cause) => Err(unwritable(path, &cause)),
        }
    }

    /// Puts the contents in their place.
    pub fn publish(self) -> Result<(), String> {
        let outcome = match self.contents {
            Contents::Sent => Ok(()),
            #[cfg(target_os = "linux")]
            Contents::Unnamed { file, target } => unnamed::rename(&file, &target),
            Contents::Named { file, target } => file.persist(target).map(drop).map_err(io::Error::from),
            Contents::InMemory { bytes, mut file } => file.set_len(0).and_then(|()| file.write_all(&bytes)),
        };
        outcome.map_err(|cause| unwritable(self.path, &cause))
    }
}

fn unwritable(path: Option<&Path>, cause: &io::Error) -> String {
    match path {
        Some(path) => format!("cannot write output file '{}': {cause}", path.display()),
        None => format!("cannot write to standard output: {cause}"),
    }
}

fn write_buffered(out: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    out.flush()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn write_beside(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Contents> {
    let Some((target, existing)) = replaceable_file(path)? else {
        return write_buffered(&mut File::options().append(true).open(path)?, write).map(|()| Contents::Sent);
    };
    // A rename would replace even a file that we may not write.
    let old = existing.as_ref().map(|_| File::options().write(true).open(&target)).transpose()?;
    let fill = |file: &mut File, write| {
        existing.iter().try_for_each(|existing| file.set_permissions(existing.permissions()))?;
        write_buffered(file, write)
    };
    #[cfg(target_os = "linux")]
    if let Some(mut file) = unnamed::create(folder_of(&target)) {
        return fill(&mut file, write).map(|()| Contents::Unnamed { file, target });
    }
    match (tempfile::Builder::new().prefix(PREFIX).make_in(folder_of(&target), |path| File::create_new(path)), old) {
        (Ok(mut file), _) => fill(file.as_file_mut(), write).map(|()| Contents::Named { file, target }),
        (Err(cause), Some(file)) if cause.kind() == ErrorKind::PermissionDenied => {
            let mut bytes = Vec::new();
            write(&mut bytes).map(|()| Contents::InMemory { bytes, file })
        }
        (Err(cause), _) => Err(cause),
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// The only path to such a file.
    fn path_of(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// None if the file system has no such files, or if it could never be named.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        path_of(&file).exists().then_some(file)
    }

    /// A link cannot replace a file, so `file` has another name between two system calls.
    pub fn rename(file: &File, target: &Path) -> io::Result<()> {
        let link = |name: &Path| Ok(rustix::fs::linkat(CWD, path_of(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        let named = tempfile::Builder::new().prefix(super::PREFIX).make_in(super::folder_of(target), link)?;
        Ok(named.persist(target)?)
    }
}

/// Whether writing to one of the paths would replace what was written to the other.
pub(super) fn is_same_file(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| {
        let (target, _) = replaceable_file(path).ok()??;
        Some(folder_of(&target).canonicalize().ok()?.join(target.file_name()?))
    };
    place(one).is_some_and(|one| Some(one) == place(other))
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
