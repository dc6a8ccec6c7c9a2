// The `stream/web` module.

const { ReadableStream, ReadableStreamDefaultController, ReadableStreamDefaultReader } = require('internal/streams/readable');
const { WritableStream, WritableStreamDefaultController, WritableStreamDefaultWriter } = require('internal/streams/writable');

module.exports = {
  ReadableStream,
  ReadableStreamDefaultController,
  ReadableStreamDefaultReader,
  WritableStream,
  WritableStreamDefaultController,
  WritableStreamDefaultWriter,
  ...require('internal/streams/transform'),
};
