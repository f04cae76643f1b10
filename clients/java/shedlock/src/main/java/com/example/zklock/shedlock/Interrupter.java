package com.example.zklock.shedlock;

/** Interrupts the thread that made it, but never once the job has ended, when that thread has other work. */
final class Interrupter {
  private final Thread thread = Thread.currentThread();
  private boolean jobEnded;
  private boolean sent;

  synchronized void interrupt() {
    if (!jobEnded) {
      sent = true;
      thread.interrupt();
    }
  }

  /** On the job's own thread, this also takes back an interrupt that the job did not notice. */
  synchronized void endJob() {
    jobEnded = true;
    if (sent && thread.equals(Thread.currentThread())) {
      Thread.interrupted();
    }
  }
}
