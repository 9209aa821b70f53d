package io.orcsieve;

import java.io.IOException;

/** What native code may call during one native call, on that call's thread. */
interface Host {
  byte[] answer(byte[] request) throws IOException;
}
