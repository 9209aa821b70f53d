package io.orcsieve.spark.read

import java.util.{Collections, WeakHashMap}
import java.util.concurrent.ConcurrentHashMap

/** What is made from a broadcast value: once in each JVM, and kept as long as Spark keeps that. */
private[read] object Derived {
  private val Made = Collections.synchronizedMap(new WeakHashMap[AnyRef, ConcurrentHashMap[Any, Any]])

  /**
   * `source` must compare by identity, and what `make` gives must not refer to it. Each `use` has
   * one type of result.
   */
  def from[T](source: AnyRef, use: Any)(make: => T): T = {
    val made = Made.computeIfAbsent(source, _ => new ConcurrentHashMap[Any, Any])
    made.computeIfAbsent(use, _ => make).asInstanceOf[T]
  }
}
