// The order that a kernel has established between the four pipes of a core.
// Calls run in program order, which would hide a missing flag; a vector clock per pipe
// records what the hardware would actually have waited for.
#pragma once

#include "trap.h"

namespace ascend_model {

constexpr int kPipes = 4;
constexpr const char* kPipeNames[kPipes] = {"S", "V", "MTE2", "MTE3"};

constexpr const char* name_of(Pipe pipe) { return kPipeNames[int(pipe)]; }

// Per pipe, the time up to which its operations are known to have finished.
struct Clock {
  uint64_t finished[kPipes] = {};
};

class Pipes {
 public:
  // Every operation of a launch gets a time of its own.
  uint64_t tick() { return ++now_; }

  // Whether what `waiter` starts next follows what `pipe` did at `time`.
  bool follows(Pipe waiter, Pipe pipe, uint64_t time) const {
    if (waiter == Pipe::kS && pipe == Pipe::kS) return true;  // S never overlaps itself
    return clocks_[int(waiter)].finished[int(pipe)] >= time;
  }

  // What a wait learns from a signal that `pipe` sends now. The sender learns nothing.
  Clock signal(Pipe pipe) const {
    Clock sent = clocks_[int(pipe)];
    sent.finished[int(pipe)] = now_;
    return sent;
  }

  void wait(Pipe pipe, const Clock& sent) {
    uint64_t* known = clocks_[int(pipe)].finished;
    for (int other = 0; other < kPipes; ++other)
      if (sent.finished[other] > known[other]) known[other] = sent.finished[other];
  }

  void barrier(Pipe pipe) { wait(pipe, signal(pipe)); }

  void barrier_all() {
    for (Clock& clock : clocks_)
      for (uint64_t& finished : clock.finished) finished = now_;
  }

  void set_flag(Event event, int32_t id) {
    Flag& flag = flag_of(event, id);
    if (flag.is_set)
      trap(Rule::kFlag, "%s is already set; wait for it before setting it again",
           describe(event, id).chars);
    flag = {true, signal(event.from)};
  }

  void wait_flag(Event event, int32_t id) {
    Flag& flag = flag_of(event, id);
    if (!flag.is_set)
      trap(Rule::kFlag, "%s is not set, so the wait would hang",
           describe(event, id).chars);
    flag.is_set = false;
    wait(event.to, flag.sent);
  }

  void check_exit() const {
    for (int from = 0; from < kPipes; ++from)
      for (int to = 0; to < kPipes; ++to)
        for (int id = 0; id < kEventIds; ++id)
          if (flags_[from][to][id].is_set)
            trap(Rule::kFlag, "%s is still set; every SetFlag needs its WaitFlag",
                 describe({Pipe(from), Pipe(to)}, id).chars);
  }

 private:
  static constexpr int kEventIds = 8;

  struct Flag {
    bool is_set = false;
    Clock sent;
  };

  static Text describe(Event event, int32_t id) {
    return text("flag %s_%s with id %d", name_of(event.from), name_of(event.to), id);
  }

  Flag& flag_of(Event event, int32_t id) {
    if (id < 0 || id >= kEventIds)
      trap(Rule::kFlag, "%s does not exist; an id must be in 0..%d",
           describe(event, id).chars, kEventIds - 1);
    return flags_[int(event.from)][int(event.to)][id];
  }

  uint64_t now_ = 0;
  Clock clocks_[kPipes];
  Flag flags_[kPipes][kPipes][kEventIds];
};

}  // namespace ascend_model
