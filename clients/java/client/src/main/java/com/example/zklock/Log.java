package com.example.zklock;

/** Reports what no caller can be told. */
final class Log {
  private Log() {}

  /** The logger is looked up only now, since that may start a whole logging framework. */
  static void warn(String message, Throwable cause) {
    System.getLogger("com.example.zklock").log(System.Logger.Level.WARNING, message, cause);
  }
}
