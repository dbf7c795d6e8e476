name: server
