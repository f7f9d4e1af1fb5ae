#include "backend/cpu/stopwatch.h"

#include <algorithm>
#include <chrono>

namespace tenfold::cpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kTimingBudget{100};
constexpr size_t kFewestRuns = 3, kMostRuns = 1000;

class Stopwatch : public ir::Routine {
 public:
  std::string describe() const override { return "stopwatch"; }
  void run(std::span<const ArrayView>, ir::Results&) const override {
    readings.push_back(Clock::now());
  }

  mutable std::vector<Clock::time_point> readings;
};

}  // namespace

std::vector<double> time_stages(
    const loops::Program& program, const std::vector<loops::Stage>& stages,
    std::span<const ArrayView> inputs,
    const std::function<backend::Executable(loops::Program)>& generate) {
  const auto stopwatch = std::make_shared<Stopwatch>();
  const loops::Statement reading{loops::Call{stopwatch}};
  loops::Program timed = program;
  // Nothing lies between the first two readings, which gives the cost of a reading.
  timed.body = {reading, reading};
  size_t next = 0;
  for (const loops::Stage& stage : stages) {
    while (next < stage.end) timed.body.push_back(program.body[next++]);
    timed.body.push_back(reading);
  }
  while (next < program.body.size()) timed.body.push_back(program.body[next++]);
  const backend::Executable code = generate(std::move(timed));

  std::vector<std::vector<double>> laps(stages.size() + 1);
  const auto deadline = Clock::now() + kTimingBudget;
  while (laps[0].size() < kFewestRuns || (laps[0].size() < kMostRuns && Clock::now() < deadline)) {
    ir::ArrayResults results;
    stopwatch->readings.clear();
    code->run(inputs, results);
    for (size_t i = 0; i < laps.size(); ++i) {
      const std::chrono::duration<double> lap = stopwatch->readings[i + 1] - stopwatch->readings[i];
      laps[i].push_back(lap.count());
    }
  }
  const auto median = [](std::vector<double>& times) {
    std::ranges::sort(times);
    return times[times.size() / 2];
  };
  const double overhead = median(laps[0]);
  std::vector<double> seconds;
  for (size_t i = 1; i < laps.size(); ++i)
    seconds.push_back(std::max(median(laps[i]) - overhead, 0.0));
  return seconds;
}

}  // namespace tenfold::cpu
