#include "random/generator.h"

#include <cstring>

#include "bindings/interpreter.h"
#include "support/text.h"

namespace tenfold::random {
namespace {

namespace nb = nanobind;
using python::share;
using python::shared_object;

/// Looked up once, and kept for the life of the process.
struct Names {
  static const Names& get() {
    // No guard: an import may let go of the GIL, and a thread that waited would then hold it.
    static const Names* names = nullptr;
    if (!names) names = new Names;
    return *names;
  }

  nb::object generator_class = nb::module_::import_("numpy.random").attr("Generator");
  nb::object pcg64_class = nb::module_::import_("numpy.random").attr("PCG64");
  nb::object copy = nb::module_::import_("copy").attr("copy");
  nb::object deepcopy = nb::module_::import_("copy").attr("deepcopy");
  nb::object bit_generator = interned("bit_generator");
  nb::object capsule = interned("capsule");
  nb::object seed_sequence = interned("seed_seq");

 private:
  static nb::object interned(const char* name) {
    return nb::steal(PyUnicode_InternFromString(name));
  }
};

const bitgen_t& bits_of(nb::handle bit_generator) {
  const auto capsule = nb::cast<nb::capsule>(bit_generator.attr(Names::get().capsule));
  return *static_cast<const bitgen_t*>(capsule.data("BitGenerator"));
}

/// What `bitgen_t::state` points to for PCG64. Its `state` property would take microseconds.
struct NumPyPcg64 {
  void* state_and_increment;
  int has_spare;
  uint32_t spare;
};
constexpr size_t kStateBytes = 2 * sizeof(Pcg64::Wide);

void write_state(const Pcg64& pcg, nb::handle bit_generator) {
  auto& theirs = *static_cast<NumPyPcg64*>(bits_of(bit_generator).state);
  const std::array words{pcg.state, pcg.increment};
  std::memcpy(theirs.state_and_increment, words.data(), kStateBytes);
  theirs.has_spare = pcg.has_spare;
  theirs.spare = pcg.spare;
}

Pcg64 read_state(nb::handle bit_generator) {
  const auto& theirs = *static_cast<const NumPyPcg64*>(bits_of(bit_generator).state);
  std::array<Pcg64::Wide, 2> words{};
  std::memcpy(words.data(), theirs.state_and_increment, kStateBytes);
  return {words[0], words[1], theirs.has_spare != 0, theirs.spare};
}

Object from_python(nb::handle value) {
  const Names& names = Names::get();
  if (!nb::isinstance(value, names.generator_class)) {
    fail(ErrorKind::Type, "needs a numpy.random.Generator, but got {}",
         nb::inst_name(value).c_str());
  }
  const nb::object bits = value.attr(names.bit_generator);
  if (!bits.type().is(names.pcg64_class)) {
    return std::make_shared<Generator>(Generator{{}, false, share(names.deepcopy(bits))});
  }
  return std::make_shared<Generator>(
      Generator{read_state(bits), true, share(nb::getattr(bits, names.seed_sequence))});
}

nb::object to_python(const Object& object) {
  const Names& names = Names::get();
  const auto& generator = *static_cast<const Generator*>(object.get());
  const nb::handle held = shared_object(generator.python);
  if (!generator.is_native) return names.generator_class(names.deepcopy(held));
  const nb::object bits = names.pcg64_class(names.copy(held));
  write_state(generator.pcg, bits);
  return names.generator_class(bits);
}

bool overwrite(nb::handle target, const Object& object) {
  const Names& names = Names::get();
  const auto& generator = *static_cast<const Generator*>(object.get());
  if (!generator.is_native || !target.type().is(names.generator_class)) return false;
  const nb::object bits = target.attr(names.bit_generator);
  // One reference is the target's, and one is ours.
  if (Py_REFCNT(bits.ptr()) != 2 || !bits.type().is(names.pcg64_class) ||
      !nb::getattr(bits, names.seed_sequence).is(shared_object(generator.python))) {
    return false;
  }
  write_state(generator.pcg, bits);
  return true;
}

}  // namespace

std::shared_ptr<Generator> fork(const Object& generator) {
  auto copy = std::make_shared<Generator>(*static_cast<const Generator*>(generator.get()));
  if (!copy->is_native) {
    const nb::gil_scoped_acquire gil;
    copy->python = share(Names::get().deepcopy(shared_object(copy->python)));
  }
  return copy;
}

Source source_of(Generator& generator) {
  if (generator.is_native) return Source(generator.pcg);
  const nb::gil_scoped_acquire gil;
  return Source(bits_of(shared_object(generator.python)));
}

python::ObjectKind generator_kind() { return {from_python, to_python, overwrite}; }

}  // namespace tenfold::random
