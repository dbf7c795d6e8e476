method: served
