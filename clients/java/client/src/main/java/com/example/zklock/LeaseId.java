package com.example.zklock;

/** Names a lease from {@link LockClient#grant}. */
public record LeaseId(String name, long token) {}
