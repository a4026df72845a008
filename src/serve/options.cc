#include "fitmill/serve/server.h"

namespace fitmill::serve {

Settings ServerOptions::settings() {
  Settings keys;
  keys.add("serve.threads", threads,
           "Threads for slow calls, and as many for connections, or one fewer on loopback. 0 is "
           "one for each core.")
      .between(0, 1024);
  keys.add("serve.max_body_bytes", max_body_bytes, "A larger body gets 413.").between(1, 1 << 30);
  keys.add("serve.max_buffered_bytes", max_buffered_bytes,
           "Of all large bodies together. Past it, 503.");
  keys.add("serve.max_connections", max_connections, "One more gets 503.").between(1, 1e6);
  keys.add("serve.max_queue", max_queue,
           "Requests that wait for a thread or a script. One more gets 503.")
      .between(1, 1e6);
  keys.add("serve.transfer_seconds", transfer_seconds,
           "For a client to send a request, or to take a reply.");
  keys.add("serve.idle_seconds", idle_seconds,
           "A connection that is silent for this long is closed.");
  keys.add("serve.call_seconds", call_seconds,
           "The longest wait in the queue, and for a script's answer.");
  return keys;
}

}  // namespace fitmill::serve
