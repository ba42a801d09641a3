// tenbuf: bufferization and deallocation of MLIR. This file is generated from src/lib.rs.
//
// Every function may be called from any thread. A job may run on many threads at once, while none changes or frees it.
// Later releases only add functions and constants.

#ifndef TENBUF_H
#define TENBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An option: accept ops of unknown dialects, in generic form.
#define TENBUF_ALLOW_UNREGISTERED 1

// An option: give bytecode, not text.
#define TENBUF_EMIT_BYTECODE 2

// An option: print ops in generic form.
#define TENBUF_PRINT_GENERIC 4

// An option: print locations.
#define TENBUF_PRINT_LOCATIONS 8

// An option: describe the buffers and copies of the output. It costs further runs of the pipeline.
#define TENBUF_REPORT 16

// An option: start no threads.
#define TENBUF_SINGLE_THREADED 32

// The severity of a message that ends a run.
#define TENBUF_ERROR 0

// The severity of a warning.
#define TENBUF_WARNING 1

// The severity of a remark.
#define TENBUF_REMARK 2

// A pipeline with its options and op models.
typedef struct TenbufJob TenbufJob;

// What came of a run. It owns all that its functions return.
typedef struct TenbufResult TenbufResult;

// Bytes that a result owns. No zero follows them. `data` is null if there is no such thing.
typedef struct TenbufBytes {
  // The first of them.
  const char *data;
  // How many there are.
  size_t size;
} TenbufBytes;

// An error, a warning or a remark.
typedef struct TenbufMessage {
  // `TENBUF_ERROR`, `TENBUF_WARNING` or `TENBUF_REMARK`.
  uint32_t severity;
  // Its line, from one; zero if it has none.
  uint32_t line;
  // Its column in bytes, from one; zero if it has none.
  uint32_t column;
  // Its file, if it has a place.
  struct TenbufBytes file;
  // The main message.
  struct TenbufBytes text;
  // All of it as `tenbuf-opt` would print it, with notes and advice.
  struct TenbufBytes rendered;
} TenbufMessage;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The version of the library, such as "0.1.0". It is never freed.
const char *tenbuf_version(void);

// A job that runs `pipeline`, which is written as for `--pass-pipeline`. `options` is a sum of the options above.
// It is never null: a mistake is reported by each run.
//
// # Safety
// `pipeline` is null, for no passes, or ends in a zero.
struct TenbufJob *tenbuf_job_new(const char *pipeline, uint32_t options);

// Lets `job` accept and bufferize the ops that `toml`, the text of an op-model file, describes. `name` stands for it in
// messages. If it has a mistake, this returns false and each run reports it. Op models are never freed, so reuse the job.
//
// # Safety
// `name` and `toml` are null or end in a zero.
bool tenbuf_job_add_op_models(struct TenbufJob *job,
                              const char *name,
                              const char *toml);

// Frees a job. Null is allowed.
void tenbuf_job_free(struct TenbufJob *job);

// Runs `job` on `size` bytes of text or bytecode. `name` stands for them in messages. The result is never null, and does
// not refer to the job or the input.
//
// # Safety
// `name` is null or ends in a zero. `input` points to `size` bytes, or is null.
struct TenbufResult *tenbuf_run(const struct TenbufJob *job,
                                const char *name,
                                const char *input,
                                size_t size);

// The transformed module. There is none if the run has failed; the last message then says why.
struct TenbufBytes tenbuf_result_output(const struct TenbufResult *result);

// The buffers and copies of the output as JSON, if the job has `TENBUF_REPORT`.
struct TenbufBytes tenbuf_result_report_json(const struct TenbufResult *result);

// The same as a page of HTML.
struct TenbufBytes tenbuf_result_report_html(const struct TenbufResult *result);

// Puts the message at `index`, counted from zero, in `message`. It returns false if there is no such message.
//
// # Safety
// `message` points to room for one, or is null.
bool tenbuf_result_message(const struct TenbufResult *result, size_t index, struct TenbufMessage *message);

// Frees a result. Null is allowed.
void tenbuf_result_free(struct TenbufResult *result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TENBUF_H */
