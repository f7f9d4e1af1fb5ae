// From a program to object code, and from object code to something callable.
#pragma once

#include <memory>
#include <string>

#include "backend/cpu/layout.h"
#include "backend/cpu/machine.h"

namespace tenfold::cpu {

enum class CodeForm : uint8_t { Object, Assembly };

std::string generate_code(const loops::Program& program, const Layout& layout,
                          const Machine& machine, CodeForm form = CodeForm::Object);

/// The entry point of object code, which stays in memory as long as the pointer is held.
std::shared_ptr<const NativeFunction> load_code(const std::string& object);

}  // namespace tenfold::cpu
