id: usefulsensors/moonshine-streaming-medium
