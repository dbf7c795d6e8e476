name: offline
