id: usefulsensors/moonshine-streaming-small
