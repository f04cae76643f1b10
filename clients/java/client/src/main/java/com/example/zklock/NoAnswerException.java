package com.example.zklock;

import java.net.ConnectException;
import java.security.cert.CertificateException;
import java.util.Objects;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/** One attempt ended without an answer from the service. */
final class NoAnswerException extends UnavailableException {
  enum Kind {
    /** Nothing came in time. */
    SILENT,
    /** The request never left. */
    NOT_SENT,
    /** The request never left, because the replica's certificate is not trusted. */
    UNTRUSTED,
    /** The connection broke, or the answer made no sense. */
    BROKEN
  }

  final Kind kind;

  NoAnswerException(Kind kind, String url, String detail) {
    super(Problem.local(url + ": " + detail));
    this.kind = kind;
  }

  static NoAnswerException silence(String url) {
    return new NoAnswerException(Kind.SILENT, url, "no answer in time");
  }

  static NoAnswerException of(String url, Throwable failure) {
    Kind kind = kindOf(failure);
    String usual = kind == Kind.NOT_SENT ? "cannot connect" : failure.toString();
    NoAnswerException result = new NoAnswerException(kind, url, Objects.toString(failure.getMessage(), usual));
    result.initCause(failure);
    return result;
  }

  static boolean is(Kind kind, @Nullable LockException failure) {
    return failure instanceof NoAnswerException noAnswer && noAnswer.kind == kind;
  }

  private static Kind kindOf(Throwable failure) {
    Kind kind = Kind.BROKEN;
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof CertificateException) {
        return Kind.UNTRUSTED;
      }
      if (cause instanceof ConnectException || cause instanceof SSLHandshakeException) {
        kind = Kind.NOT_SENT;
      }
    }
    return kind;
  }
}
