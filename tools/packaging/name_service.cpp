// Cyclone DDS looks up the peers that a configuration gives by name. For that, the static program must not load the
// modules in the robot's nsswitch.conf, which belong to another glibc. These two are part of its own, since 2.34.

#include <nss.h>

namespace {

[[gnu::constructor]] void use_built_in_name_services() { ::__nss_configure_lookup("hosts", "files dns"); }

}  // namespace
