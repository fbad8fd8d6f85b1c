// The life of a queue's buffers, and the ordering that passing them around creates.
#pragma once

#include <vector>

#include "unified_buffer.h"

namespace ascend_model {

class Queues {
 public:
  Queues(UnifiedBuffer& ub, Pipes& pipes) : ub_(ub), pipes_(pipes) {}

  bool exists(int32_t handle) const {
    return size_t(handle) - first_handle_ < queues_.size();
  }

  int32_t add(Position position, Event handover, int depth, int buffers, uint32_t bytes) {
    if (buffers == 0) trap(Rule::kCapacity, "num is 0 but a queue needs a buffer");
    int total = buffers;
    for (const Queue& other : queues_)
      if (other.position == position) total += other.size;
    if (total > kMaxPerPosition)
      trap(Rule::kCapacity, "%s would have %d queue buffers but may have %d",
           name_of(position), total, kMaxPerPosition);
    Queue queue{position, handover, depth, buffers};
    for (int i = 0; i < buffers; ++i) {
      queue.slots[i].buffer = ub_.add_buffer(position, bytes);
      ub_.find(queue.slots[i].buffer)->in_use = false;
    }
    queues_.push_back(queue);
    return first_handle_ + queues_.size() - 1;
  }

  // Buffers are offered in turn, which is what makes two of them a double buffer.
  Local allocate(int32_t handle) {
    Queue& queue = queue_of(handle);
    for (int tried = 0; tried < queue.size; ++tried) {
      Slot& slot = queue.slots[queue.next_offer++ % queue.size];
      if (slot.stage != Stage::kFree) continue;
      slot.stage = Stage::kAllocated;
      ub_.find(slot.buffer)->in_use = true;
      pipes_.wait(queue.handover.from, slot.sent);
      return {slot.buffer, 0};
    }
    trap(Rule::kQueue, "all %d buffers of the %s queue are in use; call FreeTensor first",
         queue.size, name_of(queue.position));
  }

  void enqueue(int32_t handle, Local tensor) {
    Queue& queue = queue_of(handle);
    Slot& slot = slot_of(queue, tensor, Stage::kAllocated);
    if (queue.enqueued - queue.dequeued == uint64_t(queue.depth))
      trap(Rule::kQueue, "the %s queue is full at its depth of %d; call DeQue first",
           name_of(queue.position), queue.depth);
    slot.stage = Stage::kEnqueued;
    slot.ticket = queue.enqueued++;
    slot.sent = pipes_.signal(queue.handover.from);
  }

  Local dequeue(int32_t handle) {
    Queue& queue = queue_of(handle);
    for (Slot& slot : queue.slots) {
      if (slot.stage != Stage::kEnqueued || slot.ticket != queue.dequeued) continue;
      ++queue.dequeued;
      slot.stage = Stage::kDequeued;
      pipes_.wait(queue.handover.to, slot.sent);
      return {slot.buffer, 0};
    }
    trap(Rule::kQueue, "the %s queue is empty; call EnQue first", name_of(queue.position));
  }

  void release(int32_t handle, Local tensor) {
    Queue& queue = queue_of(handle);
    Slot& slot = slot_of(queue, tensor, Stage::kDequeued);
    slot.stage = Stage::kFree;
    ub_.find(slot.buffer)->in_use = false;
    slot.sent = pipes_.signal(queue.handover.to);
  }

  void clear() {
    for (const Queue& queue : queues_)
      if (queue.enqueued != queue.dequeued)
        trap(Rule::kQueue, "the %s queue had %" PRIu64 " EnQue but %" PRIu64
             " DeQue, which leaves its flag set",
             name_of(queue.position), queue.enqueued, queue.dequeued);
    first_handle_ += queues_.size();
    queues_.clear();
  }

 private:
  static constexpr int kMaxPerPosition = 8;

  enum class Stage { kFree, kAllocated, kEnqueued, kDequeued };

  struct Slot {
    int32_t buffer = kNoHandle;
    Stage stage = Stage::kFree;
    uint64_t ticket = 0;  // its place in the order of EnQue calls
    Clock sent;           // by the last EnQue or FreeTensor
  };

  struct Queue {
    Position position;
    Event handover;
    int depth, size;
    Slot slots[kMaxPerPosition] = {};
    uint64_t next_offer = 0, enqueued = 0, dequeued = 0;
  };

  Queue& queue_of(int32_t handle) {
    if (!exists(handle))
      trap(Rule::kQueue, "the queue has no buffers; call InitBuffer on a live TPipe first");
    return queues_[handle - first_handle_];
  }

  Slot& slot_of(Queue& queue, Local tensor, Stage expected) {
    static constexpr const char* kNextCall[] = {"AllocTensor", "EnQue", "DeQue",
                                                "FreeTensor"};
    for (int i = 0; i < queue.size; ++i) {
      Slot& slot = queue.slots[i];
      if (slot.buffer != tensor.buffer) continue;
      if (slot.stage != expected)
        trap(Rule::kQueue, "%s is due for %s; the order is AllocTensor, EnQue, DeQue, "
             "FreeTensor", ub_.find(slot.buffer)->name, kNextCall[int(slot.stage)]);
      return slot;
    }
    trap(Rule::kQueue, "the tensor does not come from this %s queue",
         name_of(queue.position));
  }

  UnifiedBuffer& ub_;
  Pipes& pipes_;
  std::vector<Queue> queues_;
  size_t first_handle_ = 0;
};

}  // namespace ascend_model
