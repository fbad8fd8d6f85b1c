// Finds two accesses to one byte that nothing orders, in UB and GM alike.
//
// A byte's shadow is one Cell: the index of its access history. Bytes that were treated
// alike share a history, so an operation judges each distinct history once and then
// only swaps indices. Blocks run one after another, as do the threads of a SIMT call;
// the bookkeeping below relies on that.
#pragma once

#include <vector>

#include "pipes.h"

namespace ascend_model {

using Cell = uint32_t;  // 0: never touched

enum class Access : uint8_t { kRead, kWrite, kAdd };

// Names a byte in a message.
struct Place {
  const char* memory;
  uint64_t offset;
};

class RaceDetector {
 public:
  RaceDetector(Pipes& pipes, const Origin& origin)
      : pipes_(pipes), origin_(origin), actors_(1), histories_(1) {}

  // Accesses from here on belong to a new operation on `pipe`.
  void begin_operation(Pipe pipe) {
    pipe_ = pipe;
    time_ = pipes_.tick();
    actor_ = 0;
  }

  // The operation goes on, but with another thread or call as its origin.
  void origin_changed() { actor_ = 0; }

  void touch(Cell* cells, uint64_t count, Access access, Place first) {
    if (actor_ == 0) enrol_actor();
    for (uint64_t i = 0; i < count;) {
      const Cell before = cells[i];
      const History& history = histories_[before];
      const Cell after = history.judged_for == actor_ && history.judged_access == access
                             ? history.successor
                             : advance(before, access, {first.memory, first.offset + i});
      do cells[i++] = after;
      while (i < count && cells[i] == before);
    }
  }

 private:
  using ActorId = uint32_t;  // 0: nobody

  struct Actor {
    Origin origin;
    uint64_t time;
    Pipe pipe;
  };

  struct History {
    ActorId write = 0;
    ActorId reads[kPipes] = {};  // since the write
    ActorId add = 0;             // the latest atomic add since the write
    ActorId rival_add = 0;       // an earlier one, by another block or thread
    // The last verdict on this history.
    ActorId judged_for = 0;
    Access judged_access = Access::kRead;
    Cell successor = 0;
  };

  void enrol_actor() {
    actor_ = actors_.size();
    actors_.push_back({origin_, time_, pipe_});
    written_ = 0;
  }

  bool is_other_block(ActorId id) const {
    return id != 0 && actors_[id].origin.block != origin_.block;
  }

  // Another block, or another thread of this SIMT call: nothing can order us after it.
  bool is_rival(ActorId id) const {
    return is_other_block(id) ||
           (actors_[id].time == time_ && actors_[id].origin.thread != origin_.thread);
  }

  __attribute__((noinline)) Cell advance(Cell before, Access access, Place place) {
    History history = histories_[before];
    judge(history, access, place);
    Cell after = before;
    if (access == Access::kWrite) {
      if (written_ == 0) written_ = store({actor_});  // a write erases the past
      after = written_;
    } else if (access == Access::kAdd) {
      if (is_rival(history.add) && !is_other_block(history.rival_add))
        history.rival_add = history.add;
      history.add = actor_;
      after = store(history);
    } else if (ActorId& read = history.reads[int(pipe_)]; read != actor_ && !is_rival(read)) {
      read = actor_;  // a rival's read stays, as it condemns all that ours would
      after = store(history);
    }
    History& judged = histories_[before];
    judged.judged_for = actor_;
    judged.judged_access = access;
    judged.successor = after;
    return after;
  }

  Cell store(History history) {
    history.judged_for = 0;
    histories_.push_back(history);
    return histories_.size() - 1;
  }

  void judge(const History& history, Access access, Place place) const {
    require_order(history.write, Access::kWrite, access, place);
    if (access != Access::kRead)
      for (ActorId read : history.reads) require_order(read, Access::kRead, access, place);
    for (ActorId add : {history.add, history.rival_add})
      if (access != Access::kAdd || !is_rival(add))
        require_order(add, Access::kAdd, access, place);
  }

  void require_order(ActorId id, Access earlier, Access access, Place place) const {
    if (id == 0) return;
    const Actor& other = actors_[id];
    const bool ordered =
        !is_rival(id) && (other.time == time_
                              ? origin_.in_simt()  // a thread follows itself
                              : pipes_.follows(pipe_, other.pipe, other.time));
    if (!ordered) report(id, earlier, access, place);
  }

  [[noreturn]] __attribute__((cold)) void report(ActorId id, Access earlier,
                                                 Access access, Place place) const {
    static constexpr const char* kDoes[] = {"reads", "writes", "adds to"};
    static constexpr const char* kDid[] = {"read", "wrote", "added to"};
    const Actor& other = actors_[id];
    const Text act = text("%s byte %" PRIu64 " of %s", kDoes[int(access)], place.offset,
                          place.memory);
    const Text clash = text("%s, which %s %s", act.chars, other.origin.describe().chars,
                            kDid[int(earlier)]);
    if (is_rival(id))
      trap(Rule::kGmRace, "%s; %s may share a byte only if all read or all add atomically",
           clash.chars, is_other_block(id) ? "blocks" : "threads");
    if (other.time == time_ && earlier == access)
      trap(Rule::kOverlap, "%s twice; the destinations of one copy may not overlap",
           act.chars);
    if (other.time == time_)
      trap(Rule::kOverlap, "%s, which it also %s; source and destination may not overlap",
           act.chars, kDoes[int(earlier)]);
    if (other.pipe == pipe_)
      trap(Rule::kPipeRace, "%s; operations on one pipe overlap, so add PipeBarrier<PIPE_%s>",
           clash.chars, name_of(pipe_));
    trap(Rule::kPipeRace, "%s; nothing makes %s wait for %s, so add a queue or the flag %s_%s",
         clash.chars, name_of(pipe_), name_of(other.pipe), name_of(other.pipe),
         name_of(pipe_));
  }

  Pipes& pipes_;
  const Origin& origin_;
  std::vector<Actor> actors_;
  std::vector<History> histories_;
  Pipe pipe_ = Pipe::kS;
  uint64_t time_ = 0;
  ActorId actor_ = 0;  // enrolled on first use: most threads touch nothing tracked
  Cell written_ = 0;   // the history of a byte that actor_ has just written
};

}  // namespace ascend_model
