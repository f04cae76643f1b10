package com.example.zklock;

import java.util.List;
import java.util.Optional;

/** Holds, newest first. A page may be short and still have a cursor, which only the last one lacks. */
public record HistoryPage(List<Hold> holds, Optional<String> nextCursor) {}
