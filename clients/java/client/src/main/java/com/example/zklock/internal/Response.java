package com.example.zklock.internal;

/** An HTTP answer. {@code retryAfter} is that header, or empty. */
public record Response(int status, String body, String retryAfter) {}
