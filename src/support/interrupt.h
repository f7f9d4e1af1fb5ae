// Lets the host program stop a long loop, as Python does on Ctrl-C.
#pragma once

namespace tenfold {

/// The hook stops the call by throwing. It runs on the calling thread, at most every 50 ms.
void set_interrupt_hook(void (*hook)());

/// For a thread that the caller waits on, where the hook could deadlock with the caller.
void ignore_interrupts_on_this_thread();

/// For long loops to call now and then. It costs a reading of the clock.
void poll_interrupt();

}  // namespace tenfold
