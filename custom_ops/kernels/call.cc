#include "call.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <numeric>

namespace ssl_net {

Call::Call(const Signature& signature, const Settings& settings, std::vector<Buffer> inputs)
    : signature(signature), settings(settings), inputs(std::move(inputs)) {
  std::vector<Shape> shapes;
  for (const Buffer& input : this->inputs) shapes.push_back(input.shape);
  sizes = signature.Check(shapes, settings);
}

void* Call::Find(std::string_view name) const {
  const auto data = [](const Buffer& found) {
    return ElementCount(found.shape) ? found.data : nullptr;
  };
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    if (signature.inputs[i].name == name) return data(inputs.at(i));
  }
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    if (signature.outputs[i].name == name) return data(outputs.at(i));
  }
  throw std::logic_error(signature.name + " has no argument " + std::string(name));
}

int64_t ElementCount(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

// This thread works too, and waits only for tasks that have begun, so a busy pool cannot block it.
void Workers::ForEach(int64_t count, int64_t nanoseconds,
                      const std::function<void(int64_t)>& task) const {
  constexpr double kWorthAThread = 30'000;
  struct Progress {
    std::atomic<int64_t> next = 0;
    std::mutex mutex;
    std::condition_variable changed;
    int64_t finished = 0;
    std::exception_ptr error;
  };
  const auto progress = std::make_shared<Progress>();
  const auto work = [progress, count, &task] {
    int64_t finished = 0;
    std::exception_ptr error;
    for (int64_t index; (index = progress->next++) < count; ++finished) {
      try {
        task(index);
      } catch (...) {
        error = std::current_exception();
      }
    }
    const std::lock_guard lock(progress->mutex);
    progress->finished += finished;
    if (error) progress->error = error;
    progress->changed.notify_one();
  };

  const double useful = std::min<double>(count, count * (nanoseconds / kWorthAThread));
  for (int helper = 2; helper <= std::min<double>(threads, useful); ++helper) schedule(work);
  work();
  std::unique_lock lock(progress->mutex);
  progress->changed.wait(lock, [&] { return progress->finished == count; });
  if (progress->error) std::rethrow_exception(progress->error);
}

}  // namespace ssl_net
