#pragma once

namespace reel::transport::dds {

/// Has the domain that this thread has just created answer each node at an address that can be reached.
///
/// Fast DDS announces the address of every interface, also of docker0 and of a robot's inner network. Cyclone answers
/// at an arbitrary one, and so never hears most such computers. Its setting DontRoute would instead lose the nodes that
/// only a router reaches, and this computer's own on another interface.
void prefer_reachable_addresses() noexcept;

}  // namespace reel::transport::dds
