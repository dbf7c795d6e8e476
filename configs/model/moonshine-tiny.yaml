id: usefulsensors/moonshine-tiny
