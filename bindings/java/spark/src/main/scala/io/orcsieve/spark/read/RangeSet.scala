package io.orcsieve.spark.read

import java.util.{Arrays, Comparator}

import org.apache.spark.unsafe.types.{ByteArray, UTF8String}

/**
 * Looks a row's address up among the `bounds` that the native library has parsed and merged: the
 * first and then the last address of each range, ascending. Catalyst asks row by row, which is too
 * often to cross to native code.
 */
private[read] final class RangeSet(bounds: Array[Array[Byte]]) extends Membership {

  override def contains(value: Any): Boolean = value match {
    case text: UTF8String => AddressText.parse(text.toString).exists(covers)
    case packed => covers(packed.asInstanceOf[Array[Byte]])
  }

  private def covers(address: Array[Byte]): Boolean = {
    val found = Arrays.binarySearch(bounds, address, RangeSet.Order)
    val boundsBelow = -found - 1
    found >= 0 || boundsBelow % 2 == 1
  }
}

private object RangeSet {

  /** The shorter comes first, so that what has neither 4 nor 16 bytes falls in no range. */
  val Order: Comparator[Array[Byte]] = (left, right) =>
    if (left.length == right.length) ByteArray.compareBinary(left, right) else left.length - right.length
}

/** A row's address as bytes. The JDK's parser takes looser forms than ours, and asks DNS about others. */
private object AddressText {

  def parse(text: String): Option[Array[Byte]] = if (text.indexOf(':') < 0) version4(text) else version6(text)

  private def version4(text: String): Option[Array[Byte]] = {
    val address = new Array[Byte](4)
    var start = 0
    var filled = 0
    while (filled < 4) {
      val end = if (filled < 3) text.indexOf('.', start) else text.length
      val octet = number(text, start, end, radix = 10, maxDigits = 3)
      val hasLeadingZero = end - start > 1 && text.charAt(start) == '0'
      if (octet < 0 || octet > 255 || hasLeadingZero) return None
      address(filled) = octet.toByte
      filled += 1
      start = end + 1
    }
    Some(address)
  }

  private def version6(text: String): Option[Array[Byte]] = text.indexOf("::") match {
    case -1 => groups(text, mayEndInVersion4 = true).filter(_.length == 16)
    case gap =>
      for {
        head <- groups(text.substring(0, gap), mayEndInVersion4 = false)
        tail <- groups(text.substring(gap + 2), mayEndInVersion4 = true)
        if head.length + tail.length < 16
      } yield {
        val address = Arrays.copyOf(head, 16)
        System.arraycopy(tail, 0, address, 16 - tail.length, tail.length)
        address
      }
  }

  /** The bytes of groups of hex digits between colons. */
  private def groups(text: String, mayEndInVersion4: Boolean): Option[Array[Byte]] = {
    val parts = if (text.isEmpty) Array.empty[String] else text.split(":", -1)
    val bytes = new Array[Byte](2 * parts.length)
    var at = 0
    while (at < parts.length) {
      val group = number(parts(at), 0, parts(at).length, radix = 16, maxDigits = 4)
      if (group < 0) {
        val isEnd = mayEndInVersion4 && at == parts.length - 1
        return if (isEnd) version4(parts(at)).map(bytes.dropRight(2) ++ _) else None
      }
      bytes(2 * at) = (group >> 8).toByte
      bytes(2 * at + 1) = group.toByte
      at += 1
    }
    Some(bytes)
  }

  /** The value of the ASCII digits from `start` to `end`, or -1. */
  private def number(text: String, start: Int, end: Int, radix: Int, maxDigits: Int): Int = {
    var value = if (end <= start || end - start > maxDigits) -1 else 0
    var at = start
    while (value >= 0 && at < end) {
      val digit = if (text.charAt(at) < 128) Character.digit(text.charAt(at), radix) else -1
      value = if (digit < 0) -1 else value * radix + digit
      at += 1
    }
    value
  }
}
