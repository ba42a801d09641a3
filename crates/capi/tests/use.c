// Uses the library as a C program would, from several threads.

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "tenbuf.h"

enum { THREADS = 4 };

static const char MODULE[] = "func.func @f(%t: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {\n"
                             "  %r = \"npu.relu\"(%t) : (tensor<4xf32>) -> tensor<4xf32>\n"
                             "  return %r, %t : tensor<4xf32>, tensor<4xf32>\n"
                             "}";
static const char MODELS[] = "[ops.\"npu.relu\"]\ndestinations = [-1]";

static bool has(TenbufBytes bytes, const char *part) {
  size_t length = strlen(part);
  for (size_t at = 0; at + length <= bytes.size; at++) {
    if (strncmp(bytes.data + at, part, length) == 0) {
      return true;
    }
  }
  return false;
}

static void *bufferize(void *job) {
  TenbufResult *result = tenbuf_run(job, "f.mlir", MODULE, strlen(MODULE));
  assert(has(tenbuf_result_output(result), "\"npu.relu\"(%alloc)"));
  assert(has(tenbuf_result_report_json(result), "peak_bytes"));
  assert(has(tenbuf_result_report_html(result), "<html"));
  tenbuf_result_free(result);
  return NULL;
}

static void test_threads_share_a_job(void) {
  TenbufJob *job = tenbuf_job_new("bufferization-pipeline", TENBUF_REPORT);
  bool is_read = tenbuf_job_add_op_models(job, "ops.toml", MODELS);
  assert(is_read);
  pthread_t threads[THREADS];
  for (size_t index = 0; index < THREADS; index++) {
    pthread_create(&threads[index], NULL, bufferize, job);
  }
  for (size_t index = 0; index < THREADS; index++) {
    pthread_join(threads[index], NULL);
  }
  tenbuf_job_free(job);
}

static void test_bytecode_comes_back(void) {
  TenbufJob *write = tenbuf_job_new(NULL, TENBUF_EMIT_BYTECODE | TENBUF_ALLOW_UNREGISTERED);
  TenbufJob *read = tenbuf_job_new("", TENBUF_ALLOW_UNREGISTERED | TENBUF_PRINT_LOCATIONS);
  TenbufResult *written = tenbuf_run(write, "f.mlir", MODULE, strlen(MODULE));
  TenbufBytes bytecode = tenbuf_result_output(written);
  assert(has(bytecode, "ML\xefR"));
  TenbufResult *text = tenbuf_run(read, "f.mlirbc", bytecode.data, bytecode.size);
  assert(has(tenbuf_result_output(text), "loc(\"f.mlir\":2:8)"));
  assert(tenbuf_result_report_json(text).data == NULL);
  tenbuf_result_free(text);
  tenbuf_result_free(written);
  tenbuf_job_free(read);
  tenbuf_job_free(write);
}

// Frees the job.
static void expect_error(TenbufJob *job, const char *part, uint32_t line) {
  TenbufResult *result = tenbuf_run(job, "f.mlir", MODULE, strlen(MODULE));
  tenbuf_job_free(job);
  TenbufMessage message;
  bool has_first = tenbuf_result_message(result, 0, &message);
  assert(tenbuf_result_output(result).data == NULL);
  assert(has_first && message.severity == TENBUF_ERROR && message.line == line);
  assert(has(message.text, part) && has(message.rendered, "error: "));
  bool has_second = tenbuf_result_message(result, 1, &message);
  assert(!has_second);
  tenbuf_result_free(result);
}

static void test_mistakes_are_messages(void) {
  expect_error(tenbuf_job_new("cse", 0), "unregistered dialect", 2);
  expect_error(tenbuf_job_new("no-such-pass", 0), "no-such-pass", 0);
  expect_error(tenbuf_job_new("cse", UINT32_MAX), "this release lacks", 0);
  expect_error(NULL, "null", 0);
  TenbufJob *job = tenbuf_job_new("cse", 0);
  bool is_read = tenbuf_job_add_op_models(job, "ops.toml", "[ops");
  assert(!is_read);
  expect_error(job, "invalid TOML", 1);
}

int main(void) {
  test_threads_share_a_job();
  test_bytecode_comes_back();
  test_mistakes_are_messages();
  return printf("tenbuf %s works from C\n", tenbuf_version()) < 0;
}
