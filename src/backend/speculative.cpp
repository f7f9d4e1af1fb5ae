#include "backend/speculative.h"

#include <atomic>

#include "backend/report.h"

namespace tenfold::backend {
namespace {

class Speculative : public ir::Routine, public Explainable {
 public:
  Speculative(Executable guessing, std::function<Executable()> compile_general)
      : guessing_(std::move(guessing)), compile_general_(std::move(compile_general)) {}
  Speculative(const Speculative&) = delete;
  Speculative& operator=(const Speculative&) = delete;
  ~Speculative() override { delete general_.load(); }

  std::string describe() const override { return guessing_->describe(); }

  std::optional<Report> explain(const Inputs& inputs) const override {
    try {
      return report_of(*guessing_, inputs);
    } catch (const Error&) {
      return report_of(general(), inputs);
    }
  }

  // Every call guesses, however often that has failed, so its result never depends on earlier ones.
  void run(std::span<const ArrayView> inputs, ir::Results& results) const override {
    try {
      guessing_->run(inputs, results);
    } catch (const Error&) {
      general().run(inputs, results);
    }
  }

 private:
  const ir::Routine& general() const {
    if (!general_.load(std::memory_order_acquire)) {
      auto fresh = std::make_unique<Executable>(compile_general_());
      const Executable* none = nullptr;
      if (general_.compare_exchange_strong(none, fresh.get())) return **fresh.release();
    }
    return **general_.load(std::memory_order_acquire);
  }

  Executable guessing_;
  std::function<Executable()> compile_general_;
  mutable std::atomic<const Executable*> general_{nullptr};
};

}  // namespace

Executable with_fallback(Executable guessing, std::function<Executable()> compile_general) {
  return std::make_shared<Speculative>(std::move(guessing), std::move(compile_general));
}

}  // namespace tenfold::backend
