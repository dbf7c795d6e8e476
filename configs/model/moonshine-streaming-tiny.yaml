id: usefulsensors/moonshine-streaming-tiny
