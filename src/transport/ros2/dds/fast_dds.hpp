#pragma once

namespace reel::transport::dds {

/// Adapts the domain that this thread has just created to two habits of Fast DDS.
///
/// It announces the address of every interface, also of docker0 and of a robot's inner network. Cyclone answers at an
/// arbitrary one, and so never hears most such computers. Its setting DontRoute would instead lose the nodes that only
/// a router reaches, and this computer's own on another interface. So the doubtful addresses are dropped if another is
/// sure.
///
/// It announces its publishers only once to a participant that it remembers. If Cyclone forgets the node meanwhile, it
/// never hears them again, and nothing counts the loss. So a `patient` domain gives such nodes a long lease.
void adapt_to_fast_dds(bool patient) noexcept;

}  // namespace reel::transport::dds
