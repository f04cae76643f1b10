package com.example.zklock;

/** Which ends of a hold leave its lock blocked, until {@link LockClient#clear}. */
public enum BlockOn {
  /** The holder never released the lock. */
  EXPIRY,
  /** The holder never released the lock, or its work failed. */
  FAILURE
}
