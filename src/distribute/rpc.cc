#include "distribute/rpc.h"

#include "fitmill/base/module.h"

namespace fitmill::distribute {

const Rpc& load_rpc() { return *static_cast<const Rpc*>(load_module("fitmill-grpc.so")); }

}  // namespace fitmill::distribute
