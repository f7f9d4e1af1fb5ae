#include "backend/cpu/jit.h"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ExecutorProcessControl.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "backend/cpu/emit_function.h"
#include "support/text.h"

namespace tenfold::cpu {
namespace {

namespace orc = llvm::orc;

#ifdef __APPLE__
constexpr std::string_view kSymbolPrefix = "_";
#else
constexpr std::string_view kSymbolPrefix;
#endif

void require(llvm::Error error) {
  if (error)
    fail(ErrorKind::Internal, "cannot load generated code: {}", toString(std::move(error)));
}

template <class T>
T require(llvm::Expected<T> outcome) {
  require(outcome.takeError());
  return std::move(*outcome);
}

void initialise_llvm() {
  [[maybe_unused]] static const bool done = [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    return true;
  }();
}

std::unique_ptr<llvm::TargetMachine> target_machine(const Machine& machine) {
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(machine.triple, error);
  if (!target) fail(ErrorKind::Unsupported, "no code generator for {}: {}", machine.triple, error);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      machine.triple, machine.processor, machine.features, options, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
}

/// The only pass that runs: the code is vectorised, hoisted and free of repeats already.
void promote_locals(llvm::Function& function) {
  std::vector<llvm::AllocaInst*> locals;
  for (llvm::Instruction& instruction : function.getEntryBlock()) {
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (local && llvm::isAllocaPromotable(local)) locals.push_back(local);
  }
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg(locals, dominators);
}

/// Finds the few C library functions that LLVM calls by itself, such as memset and fmod.
class LibraryFunctions : public orc::DefinitionGenerator {
 public:
  llvm::Error tryToGenerate(orc::LookupState&, orc::LookupKind, orc::JITDylib& library,
                            orc::JITDylibLookupFlags, const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : wanted) {
      if (void* address = dlsym(RTLD_DEFAULT, (*name).substr(kSymbolPrefix.size()).str().c_str())) {
        found[name] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
      }
    }
    return library.define(orc::absoluteSymbols(std::move(found)));
  }
};

/// A session for each object, so that dropping a function frees everything of it.
class LoadedCode {
 public:
  LoadedCode()
      : session_(require(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        linker_(session_) {}
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;
  ~LoadedCode() { llvm::consumeError(session_.endSession()); }

  void load(const std::string& object) {
    orc::JITDylib& library = session_.createBareJITDylib("tenfold");
    library.addGenerator(std::make_unique<LibraryFunctions>());
    require(linker_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
    const std::string name = text("{}{}", kSymbolPrefix, kEntryName);
    entry = require(session_.lookup({&library}, name)).getAddress().toPtr<NativeFunction>();
  }

  NativeFunction entry = nullptr;

 private:
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
};

}  // namespace

std::string generate_code(const loops::Program& program, const Layout& layout,
                          const Machine& machine, CodeForm form) {
  initialise_llvm();
  const auto target = target_machine(machine);
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("tenfold", context);
  module.setTargetTriple(machine.triple);
  module.setDataLayout(target->createDataLayout());
  Unit unit{module, program, layout, machine};
  emit_program(unit);

  // LLVM aborts on a malformed module, so a fault of ours has to be caught first.
  std::string faults;
  llvm::raw_string_ostream report(faults);
  if (llvm::verifyModule(module, &report))
    fail(ErrorKind::Internal, "generated bad code: {}", faults);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) promote_locals(function);
  }

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  const auto file_type = form == CodeForm::Object ? llvm::CodeGenFileType::ObjectFile
                                                  : llvm::CodeGenFileType::AssemblyFile;
  expect(!target->addPassesToEmitFile(passes, stream, nullptr, file_type), "a code generator");
  passes.run(module);
  return std::string(code);
}

std::shared_ptr<const NativeFunction> load_code(const std::string& object) {
  const auto code = std::make_shared<LoadedCode>();
  code->load(object);
  return {code, &code->entry};
}

}  // namespace tenfold::cpu
