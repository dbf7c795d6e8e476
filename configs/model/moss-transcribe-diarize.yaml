# OpenMOSS-Team/MOSS-Transcribe-Diarize, converted for transformers.
id: hf-audio/MOSS-Transcribe-Diarize-HF
