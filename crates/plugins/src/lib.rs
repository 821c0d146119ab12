//! Provider plugins, and the installation of providers and modules.
