id: microsoft/VibeVoice-ASR-HF
revision: f22241c2062b3b25272bf117397e03d73381037a
