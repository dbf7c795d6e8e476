id: nvidia/canary-1b-v2
revision: d455706339a6b32e1aa40f82c713a482a0c938e2
