/* Bug: an addon that calls V8 directly keeps a pointer into a Buffer that it holds only weakly,
 * and goes on reading it between calls into JavaScript. Fix: hold it strongly until then. */
#include <node.h>
#include <node_buffer.h>

using namespace v8;

static Global<Object> *cache = new Global<Object>;

/* Takes a text and a function, which it calls with each byte. */
static void each_byte(const FunctionCallbackInfo<Value> &info)
{
    Isolate *isolate = info.GetIsolate();
    const char *data;
    size_t length;

    {
        HandleScope scope(isolate);
        Local<Object> bytes = node::Buffer::New(isolate, info[0].As<String>()).ToLocalChecked();

        data = node::Buffer::Data(bytes);
        length = node::Buffer::Length(bytes);
        cache->Reset(isolate, bytes);
    }
#ifndef FIXED
    cache->SetWeak();
#endif
    for (size_t i = 0; i < length; i++) {
        Local<Value> byte = Integer::New(isolate, data[i]);
        Local<Context> context = isolate->GetCurrentContext();

        if (info[1].As<Function>()->Call(context, Null(isolate), 1, &byte).IsEmpty())
            break;
    }
    cache->SetWeak();
}

NODE_MODULE_INIT()
{
    NODE_SET_METHOD(exports, "eachByte", each_byte);
}
