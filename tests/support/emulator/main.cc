// Runs one op as on a GPU: main OP SQUARED TOLERANCE COUNT HOST_CORES [KERNEL_FILE...]
//
// It reads the inputs from standard input, and writes the outputs to standard output. Each array is
// its rank and sizes as int64 values, and then its data. An output's rank is negated for integers.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/call.h"

using namespace ssl_net;

// Highway's headers call this under AddressSanitizer, and its library is not linked.
namespace hwy {
void Abort(const char* file, int line, const char*, ...) {
  fprintf(stderr, "Highway's assertion at %s:%d failed\n", file, line);
  exit(1);
}
}  // namespace hwy

// Exactly as large as needed, so that AddressSanitizer sees any overrun, and full of nonsense.
void* Allocate(size_t bytes) { return memset(malloc(bytes), 0x7b, bytes); }

Buffer Read() {
  int64_t rank;
  fread(&rank, sizeof(rank), 1, stdin);
  Shape shape(rank);
  fread(shape.data(), sizeof(int64_t), rank, stdin);
  const Buffer buffer = {Allocate(sizeof(float) * ElementCount(shape)), shape};
  fread(buffer.data, sizeof(float), ElementCount(shape), stdin);
  return buffer;
}

void Write(const Buffer& buffer, Type type) {
  const int64_t rank = buffer.shape.size(), marked = type == Type::kInt32 ? -rank : rank;
  fwrite(&marked, sizeof(marked), 1, stdout);
  fwrite(buffer.shape.data(), sizeof(int64_t), rank, stdout);
  fwrite(buffer.data, sizeof(float), ElementCount(buffer.shape), stdout);
}

int main(int count, char** words) {
  const Signature& signature = SignatureOf(words[1]);
  const Settings settings = {atoi(words[2]) != 0, strtof(words[3], nullptr), atoi(words[4])};
  ssl_net_use_cuda(words + 6, count - 6, atoi(words[5]));
  std::vector<Buffer> inputs(signature.inputs.size());
  for (Buffer& input : inputs) input = Read();
  Call call(signature, settings, inputs);
  for (const Shape& shape : signature.OutputShapes(call.sizes, settings)) {
    call.outputs.push_back({Allocate(sizeof(float) * ElementCount(shape)), shape});
  }
  RunOnGpu(call, Allocate(sizeof(int64_t) * signature.ScratchSize(call.sizes)), nullptr);
  for (size_t i = 0; i < call.outputs.size(); ++i) Write(call.outputs[i], signature.outputs[i].type);
}
