//! tenbuf as a C library. The comments of this file become those of `include/tenbuf.h`.

// A C interface cannot be written without it. Each use is one of a pointer that the caller vouches for.
#![allow(unsafe_code)]

/// cbindgen:ignore
mod host;

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use tenbuf::ir::Severity;
use tenbuf::{Job, Message, OpModels, Outcome};

/// An option: accept ops of unknown dialects, in generic form.
pub const TENBUF_ALLOW_UNREGISTERED: u32 = 1;
/// An option: give bytecode, not text.
pub const TENBUF_EMIT_BYTECODE: u32 = 2;
/// An option: print ops in generic form.
pub const TENBUF_PRINT_GENERIC: u32 = 4;
/// An option: print locations.
pub const TENBUF_PRINT_LOCATIONS: u32 = 8;
/// An option: describe the buffers and copies of the output. It costs further runs of the pipeline.
pub const TENBUF_REPORT: u32 = 16;
/// An option: start no threads.
pub const TENBUF_SINGLE_THREADED: u32 = 32;

/// The severity of a message that ends a run.
pub const TENBUF_ERROR: u32 = 0;
/// The severity of a warning.
pub const TENBUF_WARNING: u32 = 1;
/// The severity of a remark.
pub const TENBUF_REMARK: u32 = 2;

/// A pipeline with its options and op models.
pub struct TenbufJob {
    job: Job,
    models: OpModels,
    /// A mistake in how it was made, which every run reports.
    mistake: Option<Message>,
}

/// What came of a run. It owns all that its functions return.
pub struct TenbufResult {
    output: Option<Vec<u8>>,
    messages: Vec<Message>,
    /// As JSON, and as a page.
    report: Option<[String; 2]>,
}

/// Bytes that a result owns. No zero follows them. `data` is null if there is no such thing.
#[repr(C)]
pub struct TenbufBytes {
    /// The first of them.
    pub data: *const c_char,
    /// How many there are.
    pub size: usize,
}

/// An error, a warning or a remark.
#[repr(C)]
pub struct TenbufMessage {
    /// `TENBUF_ERROR`, `TENBUF_WARNING` or `TENBUF_REMARK`.
    pub severity: u32,
    /// Its line, from one; zero if it has none.
    pub line: u32,
    /// Its column in bytes, from one; zero if it has none.
    pub column: u32,
    /// Its file, if it has a place.
    pub file: TenbufBytes,
    /// The main message.
    pub text: TenbufBytes,
    /// All of it as `tenbuf-opt` would print it, with notes and advice.
    pub rendered: TenbufBytes,
}

fn borrowed(bytes: Option<&(impl AsRef<[u8]> + ?Sized)>) -> TenbufBytes {
    let bytes = bytes.map(AsRef::as_ref);
    TenbufBytes { data: bytes.map_or(std::ptr::null(), |it| it.as_ptr().cast()), size: bytes.map_or(0, <[u8]>::len) }
}

/// # Safety
/// `text` is null or ends in a zero.
unsafe fn string(text: *const c_char) -> String {
    // SAFETY: it is not null, and the caller vouches for the rest.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// Runs `work`, and turns a panic into an error.
fn guarded<T>(work: impl FnOnce() -> Result<T, Box<Message>>) -> Result<T, Box<Message>> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Message::error(format!("a bug in tenbuf: {}", cause.unwrap_or("it has panicked"))).into())
    })
}

/// The version of the library, such as "0.1.0". It is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn tenbuf_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A job that runs `pipeline`, which is written as for `--pass-pipeline`. `options` is a sum of the options above.
/// It is never null: a mistake is reported by each run.
///
/// # Safety
/// `pipeline` is null, for no passes, or ends in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tenbuf_job_new(pipeline: *const c_char, options: u32) -> Box<TenbufJob> {
    // SAFETY: the caller vouches for it.
    let mut job = Job::new(unsafe { string(pipeline) });
    let has = |option: u32| options & option != 0;
    job.parse.allow_unregistered = has(TENBUF_ALLOW_UNREGISTERED);
    job.emit_bytecode = has(TENBUF_EMIT_BYTECODE);
    job.print.generic = has(TENBUF_PRINT_GENERIC);
    job.print.debug_info = has(TENBUF_PRINT_LOCATIONS);
    job.report = has(TENBUF_REPORT);
    job.single_threaded = has(TENBUF_SINGLE_THREADED);
    let is_unknown = options >= 2 * TENBUF_SINGLE_THREADED;
    let mistake = is_unknown.then(|| Message::error(format!("the options {options} have one that this release lacks")));
    Box::new(TenbufJob { job, models: OpModels::default(), mistake })
}

/// Lets `job` accept and bufferize the ops that `toml`, the text of an op-model file, describes. `name` stands for it in
/// messages. If it has a mistake, this returns false and each run reports it. Op models are never freed, so reuse the job.
///
/// # Safety
/// `name` and `toml` are null or end in a zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tenbuf_job_add_op_models(
    job: Option<&mut TenbufJob>,
    name: *const c_char,
    toml: *const c_char,
) -> bool {
    let Some(job) = job else { return false };
    // SAFETY: the caller vouches for both.
    let (name, toml) = unsafe { (string(name), string(toml)) };
    match guarded(|| job.models.clone().and_toml(&name, &toml).map_err(|error| Message::from(&error).into())) {
        Ok(models) => {
            job.job.use_op_models(models.clone());
            job.models = models;
            true
        }
        Err(mistake) => {
            job.mistake.get_or_insert(*mistake);
            false
        }
    }
}

/// Frees a job. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn tenbuf_job_free(job: Option<Box<TenbufJob>>) {
    drop(job);
}

/// Runs `job` on `size` bytes of text or bytecode. `name` stands for them in messages. The result is never null, and does
/// not refer to the job or the input.
///
/// # Safety
/// `name` is null or ends in a zero. `input` points to `size` bytes, or is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tenbuf_run(
    job: Option<&TenbufJob>,
    name: *const c_char,
    input: *const c_char,
    size: usize,
) -> Box<TenbufResult> {
    // SAFETY: the caller vouches for both.
    let (name, input) =
        unsafe { (string(name), (!input.is_null()).then(|| std::slice::from_raw_parts(input.cast(), size))) };
    let result = guarded(|| {
        let job = job.ok_or_else(|| Message::error("the job is null"))?;
        let input = input.or((size == 0).then_some(&[])).ok_or_else(|| Message::error("the input is null"))?;
        job.mistake.clone().map_or(Ok(()), Err)?;
        let Outcome { output, messages, report, .. } = job.job.run(&name, input.to_vec());
        Ok(TenbufResult { output, messages, report: report.map(|report| [report.to_json(), report.to_html()]) })
    });
    Box::new(result.unwrap_or_else(|error| TenbufResult { output: None, messages: vec![*error], report: None }))
}

/// The transformed module. There is none if the run has failed; the last message then says why.
#[unsafe(no_mangle)]
pub extern "C" fn tenbuf_result_output(result: Option<&TenbufResult>) -> TenbufBytes {
    borrowed(result.and_then(|result| result.output.as_ref()))
}

/// The buffers and copies of the output as JSON, if the job has `TENBUF_REPORT`.
#[unsafe(no_mangle)]
pub extern "C" fn tenbuf_result_report_json(result: Option<&TenbufResult>) -> TenbufBytes {
    borrowed(result.and_then(|result| Some(&result.report.as_ref()?[0])))
}

/// The same as a page of HTML.
#[unsafe(no_mangle)]
pub extern "C" fn tenbuf_result_report_html(result: Option<&TenbufResult>) -> TenbufBytes {
    borrowed(result.and_then(|result| Some(&result.report.as_ref()?[1])))
}

/// Puts the message at `index`, counted from zero, in `message`. It returns false if there is no such message.
///
/// # Safety
/// `message` points to room for one, or is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tenbuf_result_message(
    result: Option<&TenbufResult>,
    index: usize,
    message: *mut TenbufMessage,
) -> bool {
    let Some(found) = result.and_then(|result| result.messages.get(index)).filter(|_| !message.is_null()) else {
        return false;
    };
    let place = found.place.as_ref();
    let filled = TenbufMessage {
        severity: match found.severity {
            Severity::Error => TENBUF_ERROR,
            Severity::Warning => TENBUF_WARNING,
            _ => TENBUF_REMARK,
        },
        line: place.map_or(0, |place| place.line),
        column: place.map_or(0, |place| place.column),
        file: borrowed(place.map(|place| &place.file)),
        text: borrowed(Some(&found.text)),
        rendered: borrowed(Some(&found.rendered)),
    };
    // SAFETY: it is not null, and the caller vouches for the rest.
    unsafe { message.write(filled) };
    true
}

/// Frees a result. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn tenbuf_result_free(result: Option<Box<TenbufResult>>) {
    drop(result);
}
